package rig;

import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.router.Router;

/** Hadoop's Router without its web pages, which do not start on the libraries of Hadoop 3.5. */
public final class RpcRouter extends Router {
  @Override
  public void startWepApp() {}

  public static void main(String[] arguments) {
    Router router = new RpcRouter();
    router.init(new YarnConfiguration());
    router.start();
  }
}

package rig;

import org.apache.hadoop.fs.Path;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.util.ExitUtil;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.Context;
import org.apache.hadoop.yarn.server.nodemanager.LocalDirsHandlerService;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.nodemanager.ResourceView;
import org.apache.hadoop.yarn.server.nodemanager.webapp.WebServer;
import org.apache.hadoop.yarn.server.security.ApplicationACLsManager;

/** Runs several NodeManagers in one JVM. Each argument is the settings file of one. */
public final class NodeManagers {
  /** Hadoop's NodeManager without its web pages, which take longer to start than all the rest. */
  private static final class Headless extends NodeManager {
    @Override
    protected WebServer createWebServer(
        Context context,
        ResourceView resources,
        ApplicationACLsManager acls,
        LocalDirsHandlerService dirs) {
      return new WebServer(context, resources, acls, dirs) {
        @Override
        protected void serviceStart() {}
      };
    }
  }

  private NodeManagers() {}

  public static void main(String[] files) {
    // Otherwise the second NodeManager's metrics clash with the first one's.
    DefaultMetricsSystem.setMiniClusterMode(true);
    Runtime.getRuntime().addShutdownHook(new Thread(NodeManagers::powerOff));
    try {
      for (String file : files) {
        YarnConfiguration conf = new YarnConfiguration();
        conf.addResource(new Path(file));
        NodeManager node = new Headless();
        node.init(conf);
        node.start();
      }
    } catch (RuntimeException | LinkageError e) {
      ExitUtil.terminate(1, e);
    }
  }

  /** The nodes go as machines do, with their containers. An orderly stop sleeps for 17 seconds. */
  private static void powerOff() {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
  }
}

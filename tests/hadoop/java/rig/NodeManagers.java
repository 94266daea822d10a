package rig;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;

import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.HashMap;
import java.util.Map;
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

/**
 * Runs several NodeManagers in one JVM. Each argument is the settings file of one, and all are in
 * one folder. A node is down for as long as there is a file of that name plus ".off".
 */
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
    Map<String, NodeManager> running = new HashMap<>();
    try (WatchService switches = FileSystems.getDefault().newWatchService()) {
      new File(files[0]).getParentFile().toPath().register(switches, ENTRY_CREATE, ENTRY_DELETE);
      while (true) {
        for (String file : files) {
          if (!new File(file + ".off").exists()) {
            running.computeIfAbsent(file, NodeManagers::start);
          } else if (running.containsKey(file)) {
            // This signs off at the RM. The node's other services share state with its neighbours.
            running.remove(file).getNodeStatusUpdater().stop();
          }
        }
        WatchKey change = switches.take();
        change.pollEvents();
        change.reset();
      }
    } catch (IOException | InterruptedException | RuntimeException | LinkageError e) {
      ExitUtil.terminate(1, e);
    }
  }

  private static NodeManager start(String file) {
    YarnConfiguration conf = new YarnConfiguration();
    conf.addResource(new Path(file));
    NodeManager node = new Headless();
    node.init(conf);
    node.start();
    return node;
  }

  /** The nodes go as machines do, with their containers. An orderly stop sleeps for 17 seconds. */
  private static void powerOff() {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
  }
}

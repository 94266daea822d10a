package rig;

import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.AMRMTokenSecretManager;

/**
 * Hadoop's ResourceManager, whose daily key roll-over a test can bring forward. When a file named
 * "roll-key" or "activate-key" appears in the folder that is its argument, it does what its timer
 * would, and deletes the file.
 */
public final class RollingResourceManager {
  private static final int POLL_MS = 20;

  private RollingResourceManager() {}

  public static void main(String[] arguments) throws Exception {
    ResourceManager manager = new ResourceManager();
    manager.init(new YarnConfiguration());
    manager.start();
    AMRMTokenSecretManager keys = manager.getRMContext().getAMRMTokenSecretManager();
    Method roll = AMRMTokenSecretManager.class.getDeclaredMethod("rollMasterKey");
    roll.setAccessible(true);
    Path rollFile = Path.of(arguments[0], "roll-key");
    Path activateFile = Path.of(arguments[0], "activate-key");
    while (true) {
      if (Files.exists(rollFile)) {
        roll.invoke(keys);
        Files.delete(rollFile);
      }
      if (Files.exists(activateFile)) {
        keys.activateNextMasterKey();
        Files.delete(activateFile);
      }
      Thread.sleep(POLL_MS);
    }
  }
}

package rig;

import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** Launch contexts. */
final class Launch {
  private Launch() {}

  /** Runs a shell script. What it prints goes to the file "output" in the container's logs. */
  static ContainerLaunchContext of(String script) {
    List<String> commands = List.of("bash '" + script + "' ><LOG_DIR>/output 2>&1");
    return ContainerLaunchContext.newInstance(Map.of(), Map.of(), commands, null, null, null);
  }
}

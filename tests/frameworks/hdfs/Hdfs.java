import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSConfigKeys;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.util.ExitUtil;

/** Runs a new, empty HDFS in one JVM. Each argument is the host name of one DataNode. */
public final class Hdfs {
  private Hdfs() {}

  public static void main(String[] hosts) {
    // Otherwise the servers' metrics clash.
    DefaultMetricsSystem.setMiniClusterMode(true);
    try {
      NameNode.format(new HdfsConfiguration());
      NameNode nameNode = new NameNode(new HdfsConfiguration());
      // Everybody may make folders at the top, as in /tmp.
      nameNode.getRpcServer().setPermission("/", new FsPermission((short) 01777));
      for (String host : hosts) {
        startDataNode(host);
      }
      nameNode.join();
    } catch (Exception | LinkageError e) {
      ExitUtil.terminate(1, e);
    }
  }

  private static void startDataNode(String host) throws Exception {
    HdfsConfiguration conf = new HdfsConfiguration();
    String folder = DFSConfigKeys.DFS_DATANODE_DATA_DIR_KEY;
    conf.set(folder, conf.get(folder) + "-" + host);
    conf.set(DFSConfigKeys.DFS_DATANODE_HOST_NAME_KEY, host);
    DataNode.createDataNode(new String[0], conf);
  }
}

package rig;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.UpdatedContainer;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.async.AMRMClientAsync;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** An AM on the stock AMRMClientAsync, which tells its requests apart by their ids alone. */
public final class AsyncMaster extends AMRMClientAsync.AbstractCallbackHandler implements Actor {
  private static final int HEARTBEAT_MS = 100;

  private final UserGroupInformation user = UserGroupInformation.createRemoteUser("am");
  private final AMRMClientAsync<ContainerRequest> scheduler =
      AMRMClientAsync.createAMRMClientAsync(HEARTBEAT_MS, this);
  private final Map<Long, ContainerRequest> open = new ConcurrentHashMap<>();
  private final List<Container> granted = new CopyOnWriteArrayList<>();
  private volatile Throwable failure;

  AsyncMaster(YarnConfiguration conf, String tokensFile) throws IOException {
    user.addCredentials(TokensFiles.read(tokensFile));
    scheduler.init(conf);
  }

  public void register() throws IOException, YarnException {
    scheduler.start();
    scheduler.registerApplicationMaster("", -1, "");
  }

  public void add(Master.Ask ask) {
    ContainerRequest request = ask.request();
    open.put(request.getAllocationRequestId(), request);
    scheduler.addContainerRequest(request);
  }

  /** Every container so far. Throws what the client has reported, if anything. */
  public List<Master.Grant> granted() throws Throwable {
    if (failure != null) {
      throw failure;
    }
    return Master.Grant.all(granted);
  }

  @Override
  public void onContainersAllocated(List<Container> containers) {
    for (Container container : containers) {
      scheduler.removeContainerRequest(open.remove(container.getAllocationRequestId()));
      granted.add(container);
    }
  }

  @Override
  public void onError(Throwable error) {
    failure = error;
  }

  @Override
  public void onShutdownRequest() {
    failure = new IllegalStateException("the scheduler told the AM to shut down");
  }

  @Override
  public void onContainersCompleted(List<ContainerStatus> statuses) {}

  @Override
  public void onContainersUpdated(List<UpdatedContainer> containers) {}

  @Override
  public void onNodesUpdated(List<NodeReport> nodes) {}

  @Override
  public float getProgress() {
    return 0;
  }

  @Override
  public UserGroupInformation user() {
    return user;
  }

  @Override
  public void close() {
    scheduler.stop();
  }
}

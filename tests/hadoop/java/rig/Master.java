package rig;

import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.security.PrivilegedAction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.LogAggregationContext;
import org.apache.hadoop.yarn.api.records.PreemptionMessage;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.NMTokenCache;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;
import org.apache.hadoop.yarn.util.constraint.PlacementConstraintParser;

/** The stock AMRMClient and NMClient of one AM, under a user that holds only that AM's token. */
public final class Master implements Actor {
  static final class Ask {
    int priority;
    int memoryMb;
    String[] hosts;
    String[] racks;
    boolean strict;
    long requestId;
    Map<String, Long> resources;
    boolean opportunistic;
    String label;
    int vcores;

    ContainerRequest request() {
      Resource size = Resource.newInstance(memoryMb, vcores);
      resources.forEach(size::setResourceValue);
      ExecutionTypeRequest type =
          ExecutionTypeRequest.newInstance(
              opportunistic ? ExecutionType.OPPORTUNISTIC : ExecutionType.GUARANTEED);
      return new ContainerRequest(
          size, hosts, racks, Priority.newInstance(priority), requestId, !strict, label, type);
    }
  }

  static final class Request {
    Set<String> tags;
    String constraint;
    int priority;
    int memoryMb;
    long requestId;

    SchedulingRequest times(int count) throws Exception {
      return SchedulingRequest.newBuilder()
          .allocationRequestId(requestId)
          .priority(Priority.newInstance(priority))
          .allocationTags(tags)
          .placementConstraintExpression(constraint == null ? null : parse(constraint))
          .resourceSizing(ResourceSizing.newInstance(count, Resource.newInstance(memoryMb, 1)))
          .build();
    }
  }

  static final class Registration {
    final String queue;
    final long maxMemoryMb;
    final String clientKey;
    final List<Grant> inherited;

    Registration(RegisterApplicationMasterResponse response) {
      queue = response.getQueue();
      clientKey = Arrays.toString(response.getClientToAMTokenMasterKey().array());
      maxMemoryMb = response.getMaximumResourceCapability().getMemorySize();
      inherited = Grant.all(response.getContainersFromPreviousAttempts());
    }
  }

  static final class Grant {
    final String id;
    final String host;
    final int priority;
    final long requestId;
    final long memoryMb;
    final int vcores;
    final boolean opportunistic;
    final Set<String> tags;
    final Map<String, Long> resources;

    Grant(Container container) {
      id = container.getId().toString();
      host = container.getNodeId().getHost();
      priority = container.getPriority().getPriority();
      requestId = container.getAllocationRequestId();
      memoryMb = container.getResource().getMemorySize();
      vcores = container.getResource().getVirtualCores();
      opportunistic = container.getExecutionType() == ExecutionType.OPPORTUNISTIC;
      tags = container.getAllocationTags();
      resources =
          Arrays.stream(container.getResource().getResources())
              .skip(2) // memory and cores
              .filter(resource -> resource.getValue() > 0)
              .collect(Collectors.toMap(r -> r.getName(), r -> r.getValue()));
    }

    static List<Grant> all(List<Container> containers) {
      return containers.stream().map(Grant::new).collect(Collectors.toList());
    }
  }

  static final class Completion {
    final String id;
    final int exitStatus;

    Completion(ContainerStatus status) {
      id = status.getContainerId().toString();
      exitStatus = status.getExitStatus();
    }
  }

  static final class Reply {
    final List<Grant> granted;
    final List<Grant> inherited;
    final List<Grant> updated;
    final List<Completion> completed;
    final List<String> warnedIds;
    final long[] rejectedIds;
    final Long headroomMb;
    final Integer headroomVcores;
    final int nodeCount;

    Reply(AllocateResponse response) {
      granted = Grant.all(response.getAllocatedContainers());
      inherited = Grant.all(response.getContainersFromPreviousAttempts());
      updated =
          response.getUpdatedContainers().stream()
              .map(update -> new Grant(update.getContainer()))
              .collect(Collectors.toList());
      completed =
          response.getCompletedContainersStatuses().stream()
              .map(Completion::new)
              .collect(Collectors.toList());
      PreemptionMessage warning = response.getPreemptionMessage();
      warnedIds =
          warning == null || warning.getContract() == null
              ? List.of()
              : warning.getContract().getContainers().stream()
                  .map(container -> container.getId().toString())
                  .collect(Collectors.toList());
      rejectedIds =
          response.getRejectedSchedulingRequests().stream()
              .mapToLong(rejected -> rejected.getRequest().getAllocationRequestId())
              .toArray();
      Resource headroom = response.getAvailableResources();
      headroomMb = headroom == null ? null : headroom.getMemorySize();
      headroomVcores = headroom == null ? null : headroom.getVirtualCores();
      nodeCount = response.getNumClusterNodes();
    }
  }

  private final UserGroupInformation user = UserGroupInformation.createRemoteUser("am");
  private final AMRMClient<ContainerRequest> scheduler = AMRMClient.createAMRMClient();
  private final NMClient nodes = NMClient.createNMClient();
  private final Map<String, Container> containers = new HashMap<>();

  Master(YarnConfiguration conf, String tokensFile) throws IOException {
    if (tokensFile != null) {
      user.addCredentials(TokensFiles.read(tokensFile));
    }
    // The default cache is one for the whole JVM.
    NMTokenCache nodeTokens = new NMTokenCache();
    scheduler.setNMTokenCache(nodeTokens);
    nodes.setNMTokenCache(nodeTokens);
    scheduler.init(conf);
    nodes.init(conf);
    user.doAs(
        (PrivilegedAction<Void>)
            () -> {
              scheduler.start();
              nodes.start();
              return null;
            });
    nodes.cleanupRunningContainersOnStop(false);
  }

  public Registration register(Map<String, String> constraintsByTag) throws Exception {
    Map<Set<String>, PlacementConstraint> constraints = new HashMap<>();
    for (Map.Entry<String, String> entry : constraintsByTag.entrySet()) {
      constraints.put(Set.of(entry.getKey()), parse(entry.getValue()));
    }
    return new Registration(scheduler.registerApplicationMaster("", -1, "", constraints));
  }

  public void request(Request request, int count) throws Exception {
    scheduler.addSchedulingRequests(List.of(request.times(count)));
  }

  public void add(Ask ask, int count) {
    for (int i = 0; i < count; i++) {
      scheduler.addContainerRequest(ask.request());
    }
  }

  public void remove(Ask ask, int count) {
    for (int i = 0; i < count; i++) {
      scheduler.removeContainerRequest(ask.request());
    }
  }

  public void release(String containerId) {
    scheduler.releaseAssignedContainer(ContainerId.fromString(containerId));
  }

  public void promote(String containerId) {
    Container container = containers.get(containerId);
    scheduler.requestContainerUpdate(
        container,
        UpdateContainerRequest.newInstance(
            container.getVersion(),
            container.getId(),
            ContainerUpdateType.PROMOTE_EXECUTION_TYPE,
            null,
            ExecutionType.GUARANTEED));
  }

  public void blacklist(List<String> additions, List<String> removals) {
    scheduler.updateBlacklist(additions, removals);
  }

  public void setTrackingUrl(String url) {
    scheduler.updateTrackingUrl(url);
  }

  public Reply allocate() throws IOException, YarnException {
    AllocateResponse response = scheduler.allocate(0);
    for (Container container : response.getAllocatedContainers()) {
      containers.put(container.getId().toString(), container);
    }
    return new Reply(response);
  }

  public void launch(String containerId, String script) throws IOException, YarnException {
    nodes.startContainer(containers.get(containerId), Launch.of(script));
  }

  /** Reads the container's token, as its node does. Null if that says nothing of logs. */
  public String logPattern(String containerId) throws IOException {
    LogAggregationContext logs =
        BuilderUtils.newContainerTokenIdentifier(containers.get(containerId).getContainerToken())
            .getLogAggregationContext();
    return logs == null ? null : logs.getIncludePattern();
  }

  public void saveTokens(String file) throws IOException {
    try (DataOutputStream out = new DataOutputStream(new FileOutputStream(file))) {
      user.getCredentials().writeTokenStorageToStream(out);
    }
  }

  public void finish() throws IOException, YarnException {
    scheduler.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
  }

  @Override
  public UserGroupInformation user() {
    return user;
  }

  @Override
  public void close() {
    nodes.stop();
    scheduler.stop();
  }

  private static PlacementConstraint parse(String constraint) throws Exception {
    return PlacementConstraintParser.parseExpression(constraint).build();
  }
}

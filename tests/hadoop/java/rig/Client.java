package rig;

import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueStatistics;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.util.Records;

/** The stock YarnClient of one ResourceManager. */
public final class Client implements Actor {
  /** Without a script, the AM is unmanaged. */
  static final class Submission {
    String queue;
    String script;
    String name;
    String type;
    Set<String> tags;
    int priority;
    int memoryMb;
    int maxAttempts;
    boolean keepContainers;
    String amHost;
    String amRack;

    ResourceRequest amRow(String name, boolean relaxed) {
      Resource size = Resource.newInstance(memoryMb, 1);
      return ResourceRequest.newInstance(Priority.newInstance(0), name, size, 1, relaxed);
    }
  }

  static final class Report {
    final String state;
    final String finalStatus;
    final String diagnostics;
    final String name;
    final String user;
    final String queue;
    final String type;
    final Set<String> tags;
    final int priority;
    final boolean unmanaged;
    final String trackingUrl;
    final long memorySeconds;

    Report(ApplicationReport report) {
      state = report.getYarnApplicationState().name();
      finalStatus = String.valueOf(report.getFinalApplicationStatus());
      diagnostics = report.getDiagnostics();
      name = report.getName();
      user = report.getUser();
      queue = report.getQueue();
      type = report.getApplicationType();
      tags = report.getApplicationTags();
      priority = report.getPriority() == null ? 0 : report.getPriority().getPriority();
      unmanaged = report.isUnmanagedApp();
      trackingUrl = report.getOriginalTrackingUrl();
      memorySeconds = report.getApplicationResourceUsageReport().getMemorySeconds();
    }
  }

  static final class Node {
    final String host;
    final String rack;
    final long freeMb;

    Node(NodeReport report) {
      host = report.getNodeId().getHost();
      rack = report.getRackName();
      long usedMb = report.getUsed() == null ? 0 : report.getUsed().getMemorySize();
      freeMb = report.getCapability().getMemorySize() - usedMb;
    }
  }

  static final class Load {
    final long pending;
    final long live;

    Load(QueueStatistics statistics) {
      pending = statistics.getPendingContainers();
      live = statistics.getAllocatedContainers();
    }
  }

  private final YarnClient yarn = YarnClient.createYarnClient();

  Client(YarnConfiguration conf) {
    yarn.init(conf);
    yarn.start();
  }

  /** Returns the application's id. */
  public String submit(Submission submission) throws IOException, YarnException {
    ApplicationSubmissionContext context =
        yarn.createApplication().getApplicationSubmissionContext();
    context.setQueue(submission.queue);
    context.setApplicationName(submission.name);
    context.setApplicationType(submission.type);
    context.setApplicationTags(submission.tags);
    context.setPriority(Priority.newInstance(submission.priority));
    context.setResource(Resource.newInstance(submission.memoryMb, 1));
    if (submission.amHost != null) {
      context.setAMContainerResourceRequests(
          List.of(
              submission.amRow(ResourceRequest.ANY, false),
              submission.amRow(submission.amRack, false),
              submission.amRow(submission.amHost, true)));
    }
    context.setMaxAppAttempts(submission.maxAttempts);
    context.setKeepContainersAcrossApplicationAttempts(submission.keepContainers);
    context.setUnmanagedAM(submission.script == null);
    context.setAMContainerSpec(
        submission.script == null
            ? Records.newRecord(ContainerLaunchContext.class)
            : Launch.of(submission.script));
    return yarn.submitApplication(context).toString();
  }

  /** Returns false until the RM shows the unmanaged AM's token. */
  public boolean saveUnmanagedToken(String id, String file) throws IOException, YarnException {
    Token<?> token = yarn.getAMRMToken(ApplicationId.fromString(id));
    if (token != null) {
      TokensFiles.write(file, token.getIdentifier(), token.getPassword());
    }
    return token != null;
  }

  /** Returns null if the RM does not know the application. */
  public Report report(String id) throws IOException, YarnException {
    try {
      return new Report(yarn.getApplicationReport(ApplicationId.fromString(id)));
    } catch (ApplicationNotFoundException e) {
      return null;
    }
  }

  public void kill(String id) throws IOException, YarnException {
    yarn.killApplication(ApplicationId.fromString(id));
  }

  public void move(String id, String queue) throws IOException, YarnException {
    yarn.moveApplicationAcrossQueues(ApplicationId.fromString(id), queue);
  }

  public void prioritize(String id, int priority) throws IOException, YarnException {
    yarn.updateApplicationPriority(ApplicationId.fromString(id), Priority.newInstance(priority));
  }

  /** Sends SIGKILL to a container's processes. */
  public void crash(String containerId) throws IOException, YarnException {
    yarn.signalToContainer(
        ContainerId.fromString(containerId), SignalContainerCommand.FORCEFUL_SHUTDOWN);
  }

  public Node[] nodes() throws IOException, YarnException {
    List<NodeReport> reports = yarn.getNodeReports(NodeState.RUNNING);
    return reports.stream().map(Node::new).toArray(Node[]::new);
  }

  /** Counts the containers of all queues. */
  public Load load() throws IOException, YarnException {
    return new Load(yarn.getQueueInfo("root").getQueueStatistics());
  }

  @Override
  public void close() {
    yarn.stop();
  }
}

package rig;

import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.util.curator.ZKCuratorManager;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.LogAggregationContext;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.federation.policies.FederationPolicyUtils;
import org.apache.hadoop.yarn.server.federation.policies.dao.WeightedPolicyInfo;
import org.apache.hadoop.yarn.server.federation.policies.manager.FederationPolicyManager;
import org.apache.hadoop.yarn.server.federation.store.FederationStateStore;
import org.apache.hadoop.yarn.server.federation.store.impl.SQLFederationStateStore;
import org.apache.hadoop.yarn.server.federation.store.impl.ZookeeperFederationStateStore;
import org.apache.hadoop.yarn.server.federation.store.records.AddApplicationHomeSubClusterRequest;
import org.apache.hadoop.yarn.server.federation.store.records.ApplicationHomeSubCluster;
import org.apache.hadoop.yarn.server.federation.store.records.GetSubClusterPolicyConfigurationRequest;
import org.apache.hadoop.yarn.server.federation.store.records.GetSubClustersInfoRequest;
import org.apache.hadoop.yarn.server.federation.store.records.SetSubClusterPolicyConfigurationRequest;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterDeregisterRequest;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterId;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterIdInfo;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterInfo;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterPolicyConfiguration;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterRegisterRequest;
import org.apache.hadoop.yarn.server.federation.store.records.SubClusterState;
import org.apache.hadoop.yarn.util.Records;
import org.apache.zookeeper.KeeperException.NoNodeException;
import org.apache.zookeeper.ZKUtil;

/** Hadoop's own client of its federation store, in ZooKeeper or in SQL. */
public final class Store implements Actor {
  private static final String MANAGERS = FederationPolicyManager.class.getPackageName() + ".";

  static final class Policy {
    String manager;
    Map<String, Float> amrmWeights = new HashMap<>();
    Map<String, Float> routerWeights = new HashMap<>();
    float alpha;
  }

  private final FederationStateStore store;
  private ZKCuratorManager znodes;

  Store(YarnConfiguration conf) throws Exception {
    if (conf.get(YarnConfiguration.FEDERATION_STATESTORE_SQL_URL) != null) {
      store = new SQLFederationStateStore();
    } else {
      store = new ZookeeperFederationStateStore();
      znodes = new ZKCuratorManager(conf);
      znodes.start();
    }
    store.init(conf);
  }

  /** Ends its connections. */
  public void disconnect() throws Exception {
    store.close();
    if (znodes != null) {
      znodes.close();
    }
  }

  public String[] activeMembers() throws YarnException {
    return store.getSubClusters(GetSubClustersInfoRequest.newInstance(true)).getSubClusters()
        .stream()
        .map(member -> member.getSubClusterId().getId())
        .toArray(String[]::new);
  }

  public void addMember(String id, String scheduler, String client) throws YarnException {
    store.registerSubCluster(registration(id, scheduler, client));
  }

  public void deregister(String id, String state) throws YarnException {
    store.deregisterSubCluster(
        SubClusterDeregisterRequest.newInstance(
            SubClusterId.newInstance(id), SubClusterState.valueOf(state)));
  }

  /** The client address stands in for the two that a proxy has no use for. */
  static SubClusterRegisterRequest registration(String id, String scheduler, String client) {
    return SubClusterRegisterRequest.newInstance(
        SubClusterInfo.newInstance(
            SubClusterId.newInstance(id), scheduler, client, client, client,
            SubClusterState.SC_RUNNING, System.currentTimeMillis(), "{}"));
  }

  public void setPolicy(String queue, Policy policy) throws YarnException {
    store.setPolicyConfiguration(policyRequest(queue, policy));
  }

  static SetSubClusterPolicyConfigurationRequest policyRequest(String queue, Policy policy)
      throws YarnException {
    FederationPolicyManager manager =
        FederationPolicyUtils.instantiatePolicyManager(MANAGERS + policy.manager);
    manager.setQueue(queue);
    if (manager.isSupportWeightedPolicyInfo()) {
      WeightedPolicyInfo info = new WeightedPolicyInfo();
      info.setAMRMPolicyWeights(byId(policy.amrmWeights));
      info.setRouterPolicyWeights(byId(policy.routerWeights));
      info.setHeadroomAlpha(policy.alpha);
      manager.setWeightedPolicyInfo(info);
    }
    return SetSubClusterPolicyConfigurationRequest.newInstance(manager.serializeConf());
  }

  /** Fails unless Hadoop has the manager's class. */
  public Policy policy(String queue) throws YarnException {
    SubClusterPolicyConfiguration stored =
        store
            .getPolicyConfiguration(GetSubClusterPolicyConfigurationRequest.newInstance(queue))
            .getPolicyConfiguration();
    FederationPolicyManager manager =
        FederationPolicyUtils.instantiatePolicyManager(stored.getType());
    Policy policy = new Policy();
    policy.manager = manager.getClass().getSimpleName();
    if (manager.isSupportWeightedPolicyInfo()) {
      WeightedPolicyInfo info = WeightedPolicyInfo.fromByteBuffer(stored.getParams());
      policy.amrmWeights = byName(info.getAMRMPolicyWeights());
      policy.routerWeights = byName(info.getRouterPolicyWeights());
      policy.alpha = info.getHeadroomAlpha();
    }
    return policy;
  }

  public void addApplication(String id, String home, String logPattern) throws YarnException {
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(ApplicationId.fromString(id));
    context.setLogAggregationContext(LogAggregationContext.newInstance(logPattern, ""));
    context.setReservationID(ReservationId.newInstance(1, 1));
    store.addApplicationHomeSubCluster(
        AddApplicationHomeSubClusterRequest.newInstance(
            ApplicationHomeSubCluster.newInstance(
                context.getApplicationId(), SubClusterId.newInstance(home), context)));
  }

  public void create(String path, String base64) throws Exception {
    byte[] data = Base64.getDecoder().decode(base64);
    znodes.getCurator().create().creatingParentsIfNeeded().forPath(path, data);
  }

  public List<String> paths() throws Exception {
    while (true) {
      try {
        return ZKUtil.listSubTreeBFS(znodes.getCurator().getZookeeperClient().getZooKeeper(), "/");
      } catch (NoNodeException deletedMeanwhile) {
        // The next listing is without it.
      }
    }
  }

  private static Map<String, Float> byName(Map<SubClusterIdInfo, Float> weights) {
    Map<String, Float> named = new HashMap<>();
    weights.forEach((id, weight) -> named.put(id.toId().getId(), weight));
    return named;
  }

  private static Map<SubClusterIdInfo, Float> byId(Map<String, Float> weights) {
    Map<SubClusterIdInfo, Float> keyed = new HashMap<>();
    weights.forEach((id, weight) -> keyed.put(new SubClusterIdInfo(id), weight));
    return keyed;
  }
}

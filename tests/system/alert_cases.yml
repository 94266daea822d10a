# Cases for `promtool test rules`. Samples are a minute apart.
rule_files: [../../etc/alerts.yml]
tests:
  - name: only a busy node that stays behind its own federation lags
    interval: 1m
    input_series:
      # Idle, and so far the only one to have read the newest version.
      - {series: 'amrmproxy_policy_version{job="amrmproxy", instance="newest"}', values: 90x10}
      - {series: 'amrmproxy_applications{job="amrmproxy", instance="newest"}', values: 0x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy", instance="newest", kind="zookeeper"}', values: 1x10}

      - {series: 'amrmproxy_policy_version{job="amrmproxy", instance="stuck"}', values: 70x10}
      - {series: 'amrmproxy_applications{job="amrmproxy", instance="stuck"}', values: 3x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy", instance="stuck", kind="zookeeper"}', values: 1x10}

      - {series: 'amrmproxy_policy_version{job="amrmproxy", instance="idle"}', values: 70x10}
      - {series: 'amrmproxy_applications{job="amrmproxy", instance="idle"}', values: 0x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy", instance="idle", kind="zookeeper"}', values: 1x10}

      - {series: 'amrmproxy_policy_version{job="amrmproxy", instance="late"}', values: 70x3 90x6}
      - {series: 'amrmproxy_applications{job="amrmproxy", instance="late"}', values: 3x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy", instance="late", kind="zookeeper"}', values: 1x10}

      - {series: 'amrmproxy_policy_version{job="amrmproxy-b", instance="abroad"}', values: 5x10}
      - {series: 'amrmproxy_applications{job="amrmproxy-b", instance="abroad"}', values: 3x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy-b", instance="abroad", kind="zookeeper"}', values: 1x10}

      - {series: 'amrmproxy_policy_version{job="amrmproxy", instance="low-file"}', values: 2x10}
      - {series: 'amrmproxy_applications{job="amrmproxy", instance="low-file"}', values: 3x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy", instance="low-file", kind="file"}', values: 1x10}

      - {series: 'amrmproxy_policy_version{job="amrmproxy", instance="high-file"}', values: 99x10}
      - {series: 'amrmproxy_store_info{job="amrmproxy", instance="high-file", kind="file"}', values: 1x10}
    alert_rule_test:
      - {alertname: AmrmproxyPolicyLag, eval_time: 3m, exp_alerts: []}
      - alertname: AmrmproxyPolicyLag
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: amrmproxy, instance: stuck, severity: warning}
            exp_annotations: {summary: stuck runs applications on older policies than other nodes have.}

  - name: a restart is no outage, and other jobs are not ours
    interval: 1m
    input_series:
      - {series: 'up{job="amrmproxy", instance="dead"}', values: 1 0 0 0}
      - {series: 'up{job="amrmproxy", instance="restarted"}', values: 1 1 0 1}
      - {series: 'up{job="node", instance="dead"}', values: 0x3}
    alert_rule_test:
      - alertname: AmrmproxyDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: amrmproxy, instance: dead, severity: critical}
            exp_annotations: {summary: "amrmproxy on dead does not answer, so its AMs wait."}

  - name: a store or a journal that stays unhealthy
    interval: 1m
    input_series:
      - {series: 'amrmproxy_store_healthy{instance="a"}', values: 0x6}
      - {series: 'amrmproxy_store_healthy{instance="b"}', values: 1x3 0x2}
      - {series: 'amrmproxy_journal_healthy{instance="a"}', values: 1x5 0}
      - {series: 'amrmproxy_journal_healthy{instance="b"}', values: 0x6}
    alert_rule_test:
      - alertname: AmrmproxyStoreUnhealthy
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: Edits of policies and drains do not reach a.}
      - alertname: AmrmproxyJournalFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: b, severity: warning}
            exp_annotations: {summary: "b cannot write its journal, so a restart would disturb jobs."}

  - name: a sub-cluster is down only if no node reaches it
    interval: 1m
    input_series:
      - {series: 'amrmproxy_subcluster_up{job="amrmproxy", instance="a", subcluster="sc1"}', values: 0x6}
      - {series: 'amrmproxy_subcluster_up{job="amrmproxy", instance="b", subcluster="sc1"}', values: 1x6}
      - {series: 'amrmproxy_subcluster_up{job="amrmproxy", instance="a", subcluster="sc2"}', values: 0x6}
      - {series: 'amrmproxy_subcluster_up{job="amrmproxy", instance="b", subcluster="sc2"}', values: 0x6}
    alert_rule_test:
      - alertname: AmrmproxySubclusterDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: amrmproxy, subcluster: sc2, severity: critical}
            exp_annotations: {summary: No node reaches the RM of sc2.}

  - name: an AM that runs without calling, but not one that has ended, nor one of long ago
    interval: 1m
    input_series:
      - {series: 'amrmproxy_bypassing_ams_total{instance="a", state="running"}', values: 0x18 1x2}
      - {series: 'amrmproxy_bypassing_ams_total{instance="b", state="ended"}', values: 0x18 1x2}
      - {series: 'amrmproxy_bypassing_ams_total{instance="c", state="running"}', values: 0 1x20}
    alert_rule_test:
      - alertname: AmrmproxyBypassed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, state: running, severity: warning}
            exp_annotations: {summary: "An AM on a has never called the daemon, so no policy binds it."}

  - name: losses at one sub-cluster add up over the nodes, but one is no alarm, nor are old ones
    interval: 1m
    input_series:
      - {series: 'amrmproxy_lost_unmanaged_ams_total{job="amrmproxy", instance="a", subcluster="sc1"}', values: 0x18 3x2}
      - {series: 'amrmproxy_lost_unmanaged_ams_total{job="amrmproxy", instance="b", subcluster="sc1"}', values: 0x18 3x2}
      - {series: 'amrmproxy_lost_unmanaged_ams_total{job="amrmproxy", instance="a", subcluster="sc2"}', values: 0x18 1x2}
      - {series: 'amrmproxy_lost_unmanaged_ams_total{job="amrmproxy", instance="a", subcluster="sc3"}', values: 0 9x20}
    alert_rule_test:
      - alertname: AmrmproxyUnmanagedAmsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: amrmproxy, subcluster: sc1, severity: warning}
            exp_annotations: {summary: "Jobs lose their unmanaged AMs at sc1, and their containers there."}

# Prometheus alert rules. They expect one scrape job for each federation, with a name that starts
# with "amrmproxy". docs/metrics.md describes them.
groups:
  - name: amrmproxy
    rules:
      # It fires before node-health gives up on the node.
      - alert: AmrmproxyDown
        expr: up{job=~"amrmproxy.*"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "amrmproxy on {{ $labels.instance }} does not answer, so its AMs wait."

      # An idle node does not follow the store, and with a policy file each node numbers the
      # versions by itself. Neither can be said to lag.
      - alert: AmrmproxyPolicyLag
        expr: |
          (
            amrmproxy_policy_version
              and on (job, instance) amrmproxy_store_info{kind!="file"}
              and on (job, instance) amrmproxy_applications > 0
          )
          < on (job) group_left
          max by (job) (
            amrmproxy_policy_version
              and on (job, instance) amrmproxy_store_info{kind!="file"}
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} runs applications on older policies than other nodes have."

      - alert: AmrmproxyStoreUnhealthy
        expr: amrmproxy_store_healthy == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Edits of policies and drains do not reach {{ $labels.instance }}."

      - alert: AmrmproxyJournalFailing
        expr: amrmproxy_journal_healthy == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot write its journal, so a restart would disturb jobs."

      - alert: AmrmproxySubclusterDown
        expr: max by (job, subcluster) (amrmproxy_subcluster_up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No node reaches the RM of {{ $labels.subcluster }}."

      # One loss may be an operator's kill. Several point at the RM or its queues.
      - alert: AmrmproxyUnmanagedAmsLost
        expr: sum by (job, subcluster) (increase(amrmproxy_lost_unmanaged_ams_total[15m])) >= 5
        labels:
          severity: warning
        annotations:
          summary: "Jobs lose their unmanaged AMs at {{ $labels.subcluster }}, and their containers there."

      - alert: AmrmproxyBypassed
        expr: increase(amrmproxy_bypassing_ams_total{state="running"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "An AM on {{ $labels.instance }} has never called the daemon, so no policy binds it."

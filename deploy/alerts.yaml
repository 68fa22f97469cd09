# Prometheus alert rules for a scrape job named caveman. docs/team.md describes the metrics.
groups:
  - name: caveman
    rules:
      - alert: CavemanReplicaDown
        expr: up{job="caveman"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check the process and CAVEMAN_METRICS_TOKEN."
      - alert: CavemanStoreDown
        expr: caveman_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store. New results pass through, and retrieves fail."
      - alert: CavemanStoreNearlyFull
        expr: max by (job) (caveman_store_used_bytes / caveman_store_limit_bytes) > 0.85
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The store is {{ $value | humanizePercentage }} full. Set CAVEMAN_RETENTION, or raise CAVEMAN_CCR_MAX_BYTES."
      - alert: CavemanHistoryChanged
        expr: increase(caveman_unknown_history_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not replay earlier results. Raise CAVEMAN_MIDDLEWARE_DATABASE_WAIT_MS to cover a failover."
      - alert: CavemanIdentityReloadFailed
        expr: increase(caveman_identity_reload_failures_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} rejected its token map or TLS files, so revoked credentials still work. See its log."
      - alert: CavemanRetentionFailed
        expr: increase(caveman_problems_total{kind="retention"}[30m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} failed to enforce the retention period. See its log."
      - alert: CavemanServerErrors
        expr: sum by (job) (rate(caveman_http_requests_total{status=~"5.."}[5m])) / sum by (job) (rate(caveman_http_requests_total{route!~"health|metrics"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of responses are 5xx, including the providers' own."
      - alert: CavemanAddedDelayHigh
        expr: histogram_quantile(0.95, sum by (job, le) (rate(caveman_added_delay_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The proxy delays 5% of model requests by over 0.5 s. Check its CPU and the database's latency."

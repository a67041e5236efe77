# For one deployment. Where a Prometheus watches several, add their label to each aggregation.
groups:
  - name: wakeline
    rules:
      - alert: WakelineOffsetsLost
        # Not a rise of the count: a new pod, or one that had no MongoDB, never saw it lower.
        expr: time() - max(max_over_time(wakeline_last_loss_timestamp_seconds[1h])) < 3600
        labels: {severity: critical}
        annotations:
          summary: Kafka removed events before they were read
          description: Follow "Offsets were lost" in the runbook.
      - alert: WakelineNoWorker
        expr: max(wakeline_live_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is reporting
          description: Events wait in Kafka and in the pending queue. Read the workers' logs.
      - alert: WakelineNoApi
        expr: absent(wakeline_api_database_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No API is being scraped
          description: Most other wakeline alerts cannot fire meanwhile.
      - alert: WakelineDatabaseDown
        expr: wakeline_api_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An API cannot reach MongoDB
          description: Follow "MongoDB is down, full or read-only" in the runbook.
      - alert: WakelineDatabaseRetries
        expr: sum(rate(wakeline_worker_database_retries_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers keep repeating database operations
          description: Follow "MongoDB is down, full or read-only" in the runbook.
      - alert: WakelineLagGrows
        expr: >-
          sum(max by (topic, partition) (wakeline_worker_kafka_lag)) > 10000
          and max(deriv(wakeline_kafka_lag[10m])) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Kafka lag is high and not falling
          description: Follow "Lag grows" in the runbook.
      - alert: WakelineLagUnknown
        expr: wakeline_kafka_lag != wakeline_kafka_lag # only NaN differs from itself
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Kafka lag cannot be measured
          description: Follow "Kafka is down" in the runbook. Remove this rule if you use no Kafka.
      - alert: WakelinePendingEvents
        expr: max(wakeline_pending_events) > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Posted events wait for a worker
          description: Add workers, or read their logs.
      - alert: WakelineGraphBehind
        expr: max(wakeline_outbox_entries) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stored events are not reaching the graph
          description: Lineage queries wait for the fold, and may time out. Check MongoDB's load.
      - alert: WakelineFoldBehind
        expr: max(wakeline_outbox_age_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stored events have waited minutes for the graph
          description: Follow "The fold is behind" in the runbook.
      - alert: WakelineWorkSetAside
        expr: max(wakeline_set_aside_jobs) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A job's events cannot be folded, and lineage lacks them
          description: Follow "Work is set aside" in the runbook.
      - alert: WakelineEventsFail
        expr: >-
          sum(rate(wakeline_worker_events_total{outcome="failed"}[15m]))
          / sum(rate(wakeline_worker_events_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of events fail
          description: Run `wakeline failures` to see the causes.
      - alert: WakelineInternalFault
        expr: sum(increase(wakeline_worker_events_total{error_code="INTERNAL"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A fault in wakeline stopped an event
          description: The worker's log has the trace. Replay the event after a fix.
      - alert: WakelineChecksBehind
        expr: max(wakeline_unchecked_assets) > 10000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Failed tests and late tables are not being found
          description: The queue of checks has been long for half an hour. Read the workers' logs.
      - alert: WakelineApiErrors
        expr: >-
          sum(rate(wakeline_api_requests_total{status=~"5..", route!="/readyz"}[5m]))
          / sum(rate(wakeline_api_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of API requests fail
          description: Read the API's log.
      - alert: WakelineDeliveriesFail
        expr: >-
          sum(rate(wakeline_worker_deliveries_total{outcome="failed"}[15m]))
          / sum(rate(wakeline_worker_deliveries_total[15m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most webhook deliveries fail
          description: Look at the status of each subscription's destinations.

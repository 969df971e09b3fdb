# Prometheus alert rules for sched. Name this file under `rule_files`, and call the scrape job
# "sched" or change SchedDown to match.
groups:
  - name: sched
    rules:
      - alert: SchedDown
        expr: up{job="sched"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: SchedWorkerStuck
        expr: sched_workers_stuck > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} workers on {{ $labels.instance }} cannot be stopped"
          description: A body is inside a C call. It keeps its guard, so its task does not run.

      # Summed over a cluster, since any node may make a task's next run.
      - alert: SchedTaskFailing
        expr: >
          sum by (job, name) (increase(sched_named_runs_total{kind="task", outcome="failed"}[15m])) > 0
          unless
          sum by (job, name) (increase(sched_named_runs_total{kind="task", outcome="ok"}[15m])) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Task {{ $labels.name }} has failed, and has not succeeded in 15 minutes"

      - alert: SchedJobsFailing
        expr: >
          sum by (job) (rate(sched_runs_total{kind="job", outcome="failed"}[15m]))
          / sum by (job) (rate(sched_runs_total{kind="job", outcome=~"ok|failed"}[15m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs fail"

      - alert: SchedRunsMissed
        expr: sum by (job, name) (increase(sched_named_runs_total{outcome="missed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Task {{ $labels.name }} has missed due times"

      - alert: SchedRunsLate
        expr: >
          histogram_quantile(0.99,
            sum by (job, instance, le) (rate(sched_lateness_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "1% of runs on {{ $labels.instance }} start {{ $value | humanizeDuration }} late"

      - alert: SchedQueueNearlyFull
        expr: sched_queue_depth / sched_queue_limit > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The queue of {{ $labels.instance }} is {{ $value | humanizePercentage }} full"

      - alert: SchedEventsDropped
        expr: increase(sched_dropped_events_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Handlers on {{ $labels.instance }} have missed events"
          description: The main Lua state is not calling run or step often enough.

      - alert: SchedTaskPaused
        expr: max by (job, name) (sched_task_paused) == 1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "Task {{ $labels.name }} has been paused for an hour, by hand or by max_failures"

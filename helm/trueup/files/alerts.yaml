# Prometheus rules for a job named `trueup`. docs/runbook.md says what to do about each.
#
# Only a source's leader reports its state, hence `max by (source)`. Looking back five minutes
# bridges a restart or a change of leader, which would otherwise resolve an alert and start it over.
# Whoever suspends a source has taken charge of it, so the alerts about its sync keep quiet.
# Those about resources and checks carry `team`, for routing. What no team has comes without that label.
groups:
  - name: trueup
    rules:
      - alert: TrueupDown
        expr: absent(up{job="trueup"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of trueup answers Prometheus.
          runbook: docs/runbook.md#trueupdown

      - alert: TrueupConfigNotInForce
        expr: max(trueup_config_problem{job="trueup"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica of trueup cannot take up its configuration file.
          runbook: docs/runbook.md#trueupconfignotinforce

      - alert: TrueupNoLeader
        expr: max by (source) (trueup_leader{job="trueup"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica is reconciling {{ $labels.source }}.
          runbook: docs/runbook.md#trueupnoleader

      # A pass has failed since the last success. Comparing the two times holds for any interval,
      # where counting recent failures would flap as the retries back off.
      - alert: TrueupSyncFailing
        expr: |
          max_over_time(
            timestamp(sum by (source) (increase(trueup_reconcile_total{job="trueup", result="failed"}[5m])) > 0)[1h:1m]
          ) - 5 * 60
          > max by (source) (max_over_time(trueup_last_success_timestamp_seconds{job="trueup"}[2h]))
          and on (source) last_over_time(trueup_leader{job="trueup"}[5m])
          unless on (source) max_over_time(trueup_suspended{job="trueup"}[5m]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Passes over {{ $labels.source }} keep failing.
          runbook: docs/runbook.md#trueupsyncfailing

      # There is a pass each hour, however long the interval.
      - alert: TrueupSyncStale
        expr: |
          time() - max by (source) (max_over_time(trueup_last_success_timestamp_seconds{job="trueup"}[2h])) > 3600
          and on (source) last_over_time(trueup_leader{job="trueup"}[5m])
          unless on (source) max_over_time(trueup_suspended{job="trueup"}[5m]) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No pass over {{ $labels.source }} has succeeded for over an hour.
          runbook: docs/runbook.md#trueupsyncstale

      - alert: TrueupDocumentsRefused
        expr: |
          sum by (source, team) (max by (source, team, kind) (max_over_time(trueup_resources{job="trueup", state="refused"}[5m]))) > 0
          unless on (source) max_over_time(trueup_suspended{job="trueup"}[5m]) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Documents refused in {{ $labels.source }}{{ with $labels.team }} for {{ . }}{{ end }}: {{ $value }}."
          runbook: docs/runbook.md#trueupdocumentsrefused

      - alert: TrueupChangesHeld
        expr: |
          sum by (source, team) (max by (source, team, kind) (max_over_time(trueup_resources{job="trueup", state="held"}[5m]))) > 0
          unless on (source) max_over_time(trueup_suspended{job="trueup"}[5m]) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Resources waiting for approval in {{ $labels.source }}{{ with $labels.team }} for {{ . }}{{ end }}: {{ $value }}."
          runbook: docs/runbook.md#trueupchangesheld

      # Counts the ten-minute periods with a healing, not the resources: one large edit is not a fight.
      - alert: TrueupDriftRecurring
        expr: |
          count_over_time(
            (sum by (source) (increase(trueup_changes_total{job="trueup", cause="drift"}[11m])) > 0)[4h:10m]
          ) >= 3
          unless on (source) max_over_time(trueup_suspended{job="trueup"}[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: Something keeps editing what {{ $labels.source }} owns, and trueup keeps putting it back.
          runbook: docs/runbook.md#trueupdriftrecurring

      - alert: TrueupDrifted
        expr: |
          sum by (source, team) (max by (source, team, kind) (max_over_time(trueup_resources{job="trueup", state="drifted"}[5m]))) > 0
          unless on (source) max_over_time(trueup_suspended{job="trueup"}[5m]) == 1
        for: 12h
        labels: {severity: info}
        annotations:
          summary: "Resources left different from git in {{ $labels.source }}{{ with $labels.team }} for {{ . }}{{ end }}: {{ $value }}."
          runbook: docs/runbook.md#trueupdrifted

      - alert: TrueupLongSuspension
        expr: max by (source) (max_over_time(trueup_suspended{job="trueup"}[5m])) == 1
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has been suspended for over a day."
          runbook: docs/runbook.md#trueuplongsuspension

      # The last value, not the highest: a busy sink that keeps catching up is healthy.
      - alert: TrueupAuditUndelivered
        expr: max by (sink) (last_over_time(trueup_audit_undelivered{job="trueup"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Audit events waiting for the sink {{ $labels.sink }}: {{ $value }}."
          runbook: docs/runbook.md#trueupauditundelivered

      # Every replica reports the same numbers for a destination.
      - alert: TrueupDestinationFailing
        expr: |
          max by (destination) (last_over_time(trueup_destination_failing{job="trueup"}[5m])) > 0
          or max by (destination) (last_over_time(trueup_destination_resources{job="trueup", state="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Publishing to {{ $labels.destination }} keeps failing.
          runbook: docs/runbook.md#trueupdestinationfailing

      - alert: TrueupDestinationStale
        expr: |
          time() - max by (destination) (last_over_time(trueup_destination_last_success_timestamp_seconds{job="trueup"}[5m])) > 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No comparison with {{ $labels.destination }} has succeeded in the last day.
          runbook: docs/runbook.md#trueupdestinationstale

      - alert: TrueupDestinationBlocked
        expr: |
          sum by (destination) (max by (destination, state) (last_over_time(trueup_destination_resources{job="trueup", state=~"refused|conflict|held"}[5m]))) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Objects refused, in conflict or held at {{ $labels.destination }}: {{ $value }}."
          runbook: docs/runbook.md#trueupdestinationblocked

      - alert: TrueupDestinationDrifted
        expr: |
          sum by (destination) (max by (destination, state) (last_over_time(trueup_destination_resources{job="trueup", state=~"drifted|waiting"}[5m]))) > 0
        for: 12h
        labels: {severity: info}
        annotations:
          summary: "Objects left different from git at {{ $labels.destination }}: {{ $value }}."
          runbook: docs/runbook.md#trueupdestinationdrifted

      # These four are about the data, which a suspension does not excuse. Every replica reports the same
      # numbers, and `source` is empty for suites that none owns.
      - alert: TrueupChecksFailing
        expr: |
          sum by (source, team) (max by (source, team, status) (last_over_time(trueup_checks{job="trueup", status=~"fail|critical"}[5m]))) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Checks failing in {{ or $labels.source "suites with no source" }}{{ with $labels.team }} for {{ . }}{{ end }}: {{ $value }}.'
          runbook: docs/runbook.md#trueupchecksfailing

      - alert: TrueupCheckErrors
        expr: max by (source, team) (last_over_time(trueup_checks{job="trueup", status="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Checks that could not be evaluated in {{ or $labels.source "suites with no source" }}{{ with $labels.team }} for {{ . }}{{ end }}: {{ $value }}.'
          runbook: docs/runbook.md#trueupcheckerrors

      - alert: TrueupSuitesOverdue
        expr: max by (source) (last_over_time(trueup_suites_overdue{job="trueup"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'Suites behind their schedule in {{ or $labels.source "no source" }}: {{ $value }}.'
          runbook: docs/runbook.md#trueupsuitesoverdue

      - alert: TrueupRunsWaiting
        expr: max(last_over_time(trueup_runs_queued{job="trueup"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Runs waiting for a worker: {{ $value }}."
          runbook: docs/runbook.md#trueuprunswaiting

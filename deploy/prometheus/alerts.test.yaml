# promtool test rules deploy/prometheus/alerts.test.yaml
# A series has a sample each `interval`. `a` and `b` are replicas; `_` is a missed scrape.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one replica has a broken file until it is mended; not one that waits a moment for a Secret
    interval: 1m
    input_series:
      - series: trueup_config_problem{job="trueup", instance="a"}
        values: 0 1 1 0x6 1x9 0x5
      - series: trueup_config_problem{job="trueup", instance="b"}
        values: 0x25
    alert_rule_test:
      - {eval_time: 7m, alertname: TrueupConfigNotInForce}
      - {eval_time: 14m, alertname: TrueupConfigNotInForce}
      - eval_time: 15m
        alertname: TrueupConfigNotInForce
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A replica of trueup cannot take up its configuration file.
              runbook: docs/runbook.md#trueupconfignotinforce
      - {eval_time: 20m, alertname: TrueupConfigNotInForce}

  - name: one replica down is fine; all down, or gone, is not
    interval: 1m
    input_series:
      - series: up{job="trueup", instance="a"}
        values: 1x4 0x40
      - series: up{job="trueup", instance="b"}
        values: 1x19 stale _x9 1x10
    alert_rule_test:
      - {eval_time: 19m, alertname: TrueupDown}
      - {eval_time: 24m, alertname: TrueupDown}
      - eval_time: 25m
        alertname: TrueupDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of trueup answers Prometheus.
              runbook: docs/runbook.md#trueupdown
      - {eval_time: 30m, alertname: TrueupDown}

  - name: a change of leader is fine; having none is not
    interval: 1m
    input_series:
      - series: trueup_leader{job="trueup", instance="a", source="pay"}
        values: 1x4 0x30
      - series: trueup_leader{job="trueup", instance="b", source="pay"}
        values: 0x6 1x7 0x9 1x10
    alert_rule_test:
      - {eval_time: 6m, alertname: TrueupNoLeader}
      - {eval_time: 17m, alertname: TrueupNoLeader}
      - eval_time: 18m
        alertname: TrueupNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, source: pay}
            exp_annotations:
              summary: No replica is reconciling pay.
              runbook: docs/runbook.md#trueupnoleader
      - {eval_time: 25m, alertname: TrueupNoLeader}

  - name: failures go on through a restart that forgets the last success
    interval: 1m
    input_series:
      - series: trueup_leader{job="trueup", instance="a", source="pay"}
        values: 1x39 stale
      - series: trueup_leader{job="trueup", instance="b", source="pay"}
        values: _x42 1x70
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="a", source="pay"}
        values: 0+60x10 600x28 stale
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="b", source="pay"}
        values: _x42 0x57 6000+60x12
      - series: trueup_reconcile_total{job="trueup", instance="a", source="pay", result="failed"}
        values: 0x10 2+2x28 stale
      - series: trueup_reconcile_total{job="trueup", instance="b", source="pay", result="failed"}
        values: _x42 0+2x57 114x12
    alert_rule_test:
      - {eval_time: 20m, alertname: TrueupSyncFailing}
      - eval_time: 21m
        alertname: TrueupSyncFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: Passes over pay keep failing.
              runbook: docs/runbook.md#trueupsyncfailing
      - eval_time: 41m
        alertname: TrueupSyncFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: Passes over pay keep failing.
              runbook: docs/runbook.md#trueupsyncfailing
      - {eval_time: 85m, alertname: TrueupSyncStale}
      - eval_time: 86m
        alertname: TrueupSyncStale
        exp_alerts:
          - exp_labels: {severity: critical, source: pay}
            exp_annotations:
              summary: No pass over pay has succeeded for over an hour.
              runbook: docs/runbook.md#trueupsyncstale
      - eval_time: 99m
        alertname: TrueupSyncFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: Passes over pay keep failing.
              runbook: docs/runbook.md#trueupsyncfailing
      - {eval_time: 100m, alertname: TrueupSyncFailing}
      - {eval_time: 100m, alertname: TrueupSyncStale}

  - name: with an hourly interval, one failure is fine and slow retries do not flap
    interval: 1m
    input_series:
      - series: trueup_leader{job="trueup", instance="a", source="pay"}
        values: 1x200
      - series: trueup_leader{job="trueup", instance="b", source="pay"}
        values: 0x200
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="a", source="pay"}
        values: 0x60 3660x139
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="b", source="pay"}
        values: 0x200
      - series: trueup_reconcile_total{job="trueup", instance="a", source="pay", result="failed"}
        values: 0x59 1x60 5x9 6x39 7x30
    alert_rule_test:
      - {eval_time: 75m, alertname: TrueupSyncFailing}
      - {eval_time: 120m, alertname: TrueupSyncFailing}
      - {eval_time: 120m, alertname: TrueupSyncStale}
      - eval_time: 165m
        alertname: TrueupSyncFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: Passes over pay keep failing.
              runbook: docs/runbook.md#trueupsyncfailing

  - name: a pass that hangs fails nothing, but goes stale; a source that was removed does neither
    interval: 1m
    input_series:
      - series: trueup_leader{job="trueup", instance="a", source="pay"}
        values: 1x100
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="a", source="pay"}
        values: 0x89 5400x10
      - series: trueup_leader{job="trueup", instance="a", source="old"}
        values: 1x20 stale
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="a", source="old"}
        values: 0x20 stale
      - series: trueup_reconcile_total{job="trueup", instance="a", source="old", result="failed"}
        values: 0+2x20 stale
    alert_rule_test:
      - {eval_time: 30m, alertname: TrueupSyncFailing}
      - eval_time: 80m
        alertname: TrueupSyncStale
        exp_alerts:
          - exp_labels: {severity: critical, source: pay}
            exp_annotations:
              summary: No pass over pay has succeeded for over an hour.
              runbook: docs/runbook.md#trueupsyncstale
      - {eval_time: 90m, alertname: TrueupSyncStale}

  - name: refused documents count once, through a change of leader
    interval: 1m
    input_series:
      - series: trueup_resources{job="trueup", instance="a", source="pay", kind="suite", state="refused"}
        values: 2x9 stale
      - series: trueup_resources{job="trueup", instance="b", source="pay", kind="suite", state="refused"}
        values: 0x11 2x17 0x10
      - series: trueup_resources{job="trueup", instance="b", source="pay", kind="contract", state="refused"}
        values: 0x11 1x17 0x10
      - series: trueup_resources{job="trueup", instance="b", source="pay", kind="suite", state="synced"}
        values: 9x40
    alert_rule_test:
      - {eval_time: 14m, alertname: TrueupDocumentsRefused}
      - eval_time: 15m
        alertname: TrueupDocumentsRefused
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: "Documents refused in pay: 3."
              runbook: docs/runbook.md#trueupdocumentsrefused
      - {eval_time: 35m, alertname: TrueupDocumentsRefused}

  - name: held changes wait through a restart, until approved
    interval: 1m
    input_series:
      - series: trueup_resources{job="trueup", instance="a", source="pay", kind="suite", state="held"}
        values: 7x19 _x2 0 7x17 0x10
      - series: trueup_resources{job="trueup", instance="b", source="pay", kind="suite", state="held"}
        values: 0x50
    alert_rule_test:
      - {eval_time: 29m, alertname: TrueupChangesHeld}
      - eval_time: 30m
        alertname: TrueupChangesHeld
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: "Resources waiting for approval in pay: 7."
              runbook: docs/runbook.md#trueupchangesheld
      - {eval_time: 46m, alertname: TrueupChangesHeld}

  - name: drift that returns, across replicas and a restart; not one large edit, nor commits
    interval: 1m
    input_series:
      - series: trueup_changes_total{job="trueup", instance="a", source="pay", cause="drift", kind="suite", action="update"}
        values: 0x24 1x19 0x300
      - series: trueup_changes_total{job="trueup", instance="b", source="pay", cause="drift", kind="suite", action="update"}
        values: 0x54 1x29 2x260
      - series: trueup_changes_total{job="trueup", instance="a", source="once", cause="drift", kind="suite", action="update"}
        values: 0x24 500x320
      - series: trueup_changes_total{job="trueup", instance="a", source="once", cause="commit", kind="suite", action="update"}
        values: 0+5x340
    alert_rule_test:
      - {eval_time: 80m, alertname: TrueupDriftRecurring}
      - eval_time: 90m
        alertname: TrueupDriftRecurring
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: Something keeps editing what pay owns, and trueup keeps putting it back.
              runbook: docs/runbook.md#trueupdriftrecurring
      - {eval_time: 280m, alertname: TrueupDriftRecurring}

  - name: drift that is only reported
    interval: 2m
    input_series:
      - series: trueup_resources{job="trueup", instance="a", source="pay", kind="suite", state="drifted"}
        values: 4x389 0x10
    alert_rule_test:
      - {eval_time: 11h, alertname: TrueupDrifted}
      - eval_time: 12h
        alertname: TrueupDrifted
        exp_alerts:
          - exp_labels: {severity: info, source: pay}
            exp_annotations:
              summary: "Resources left different from git in pay: 4."
              runbook: docs/runbook.md#trueupdrifted
      - {eval_time: 13h10m, alertname: TrueupDrifted}

  - name: a suspended source is quiet, until it has been suspended for a day
    interval: 2m
    input_series:
      - series: trueup_leader{job="trueup", instance="a", source="pay"}
        values: 1x800
      - series: trueup_suspended{job="trueup", instance="a", source="pay"}
        values: 1x399 0x400
      - series: trueup_suspended{job="trueup", instance="b", source="pay"}
        values: 0x400 1x348 0x50
      - series: trueup_last_success_timestamp_seconds{job="trueup", instance="a", source="pay"}
        values: 0x800
      - series: trueup_reconcile_total{job="trueup", instance="a", source="pay", result="failed"}
        values: 0+1x800
      - series: trueup_changes_total{job="trueup", instance="a", source="pay", cause="drift", kind="suite", action="update"}
        values: 0+1x10
      - series: trueup_resources{job="trueup", instance="a", source="pay", kind="suite", state="refused"}
        values: 1x800
      - series: trueup_resources{job="trueup", instance="a", source="pay", kind="suite", state="held"}
        values: 1x800
      - series: trueup_resources{job="trueup", instance="a", source="pay", kind="suite", state="drifted"}
        values: 1x800
    alert_rule_test:
      - {eval_time: 1h, alertname: TrueupDriftRecurring}
      - {eval_time: 23h, alertname: TrueupSyncFailing}
      - {eval_time: 23h, alertname: TrueupSyncStale}
      - {eval_time: 23h, alertname: TrueupDocumentsRefused}
      - {eval_time: 23h, alertname: TrueupChangesHeld}
      - {eval_time: 23h, alertname: TrueupDrifted}
      - {eval_time: 23h, alertname: TrueupLongSuspension}
      - eval_time: 24h
        alertname: TrueupLongSuspension
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: pay has been suspended for over a day.
              runbook: docs/runbook.md#trueuplongsuspension
      - {eval_time: 25h10m, alertname: TrueupLongSuspension}
      - eval_time: 26h
        alertname: TrueupChangesHeld
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: "Resources waiting for approval in pay: 1."
              runbook: docs/runbook.md#trueupchangesheld

  - name: a dead sink, through a restart; not a busy one
    interval: 1m
    input_series:
      - series: trueup_audit_undelivered{job="trueup", instance="a", sink="siem"}
        values: 1+1x7 stale
      - series: trueup_audit_undelivered{job="trueup", instance="b", sink="siem"}
        values: _x10 40x9 0x10
      - series: trueup_audit_undelivered{job="trueup", instance="b", sink="chat"}
        values: 9 9 9 0 9 9 9 0 9 9 9 0 9 9 9 9 9 0 9 9 9
    alert_rule_test:
      - {eval_time: 14m, alertname: TrueupAuditUndelivered}
      - eval_time: 15m
        alertname: TrueupAuditUndelivered
        exp_alerts:
          - exp_labels: {severity: warning, sink: siem}
            exp_annotations:
              summary: "Audit events waiting for the sink siem: 40."
              runbook: docs/runbook.md#trueupauditundelivered
      - {eval_time: 20m, alertname: TrueupAuditUndelivered}

  - name: failing checks are counted once by two replicas, through a restart, and a warning is not
    interval: 1m
    input_series:
      - series: trueup_checks{job="trueup", instance="a", source="pay", status="fail"}
        values: 0 0 2x5 stale
      - series: trueup_checks{job="trueup", instance="b", source="pay", status="fail"}
        values: 0 0 2x5 stale _ _ 2x4 0x10
      - series: trueup_checks{job="trueup", instance="b", source="pay", status="critical"}
        values: 0 0 1x5 stale _ _ 1x4 0x10
      - series: trueup_checks{job="trueup", instance="b", source="pay", status="warn"}
        values: 7x30
    alert_rule_test:
      - {eval_time: 1m, alertname: TrueupChecksFailing}
      - eval_time: 3m
        alertname: TrueupChecksFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: "Checks failing in pay: 3."
              runbook: docs/runbook.md#trueupchecksfailing
      - eval_time: 10m
        alertname: TrueupChecksFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: "Checks failing in pay: 3."
              runbook: docs/runbook.md#trueupchecksfailing
      - {eval_time: 17m, alertname: TrueupChecksFailing}

  - name: errors, schedules and requests that last; not those that a worker catches up with
    interval: 1m
    input_series:
      - series: trueup_checks{job="trueup", instance="a", status="error"}
        values: 4x40 0
      - series: trueup_checks{job="trueup", instance="a", source="pay", status="error"}
        values: 1x9 0x30
      - series: trueup_suites_overdue{job="trueup", instance="a", source="pay"}
        values: 3x40 0
      - series: trueup_suites_overdue{job="trueup", instance="a", source="busy"}
        values: 900-100x9 0x30
      - series: trueup_runs_queued{job="trueup", instance="a"}
        values: 1x40 0
      - series: trueup_runs_queued{job="trueup", instance="b"}
        values: 1x40 0
    alert_rule_test:
      - {eval_time: 14m, alertname: TrueupCheckErrors}
      - eval_time: 15m
        alertname: TrueupCheckErrors
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Checks that could not be evaluated in suites with no source: 4."
              runbook: docs/runbook.md#trueupcheckerrors
      - {eval_time: 29m, alertname: TrueupSuitesOverdue}
      - eval_time: 30m
        alertname: TrueupSuitesOverdue
        exp_alerts:
          - exp_labels: {severity: warning, source: pay}
            exp_annotations:
              summary: "Suites behind their schedule in pay: 3."
              runbook: docs/runbook.md#trueupsuitesoverdue
      - {eval_time: 29m, alertname: TrueupRunsWaiting}
      - eval_time: 30m
        alertname: TrueupRunsWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Runs waiting for a worker: 1."
              runbook: docs/runbook.md#trueuprunswaiting
      - {eval_time: 42m, alertname: TrueupCheckErrors}
      - {eval_time: 42m, alertname: TrueupSuitesOverdue}
      - {eval_time: 42m, alertname: TrueupRunsWaiting}

  - name: a destination that is down, and then fails on one object; not a short outage
    interval: 1m
    input_series:
      - series: trueup_destination_failing{job="trueup", instance="a", destination="sr"}
        values: 1x9 0x30
      - series: trueup_destination_resources{job="trueup", instance="a", destination="sr", state="failed"}
        values: 0x9 1x10 0x20
      - series: trueup_destination_failing{job="trueup", instance="a", destination="dq"}
        values: 1x9 0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: TrueupDestinationFailing}
      - eval_time: 15m
        alertname: TrueupDestinationFailing
        exp_alerts:
          - exp_labels: {severity: warning, destination: sr}
            exp_annotations:
              summary: "Publishing to sr keeps failing."
              runbook: docs/runbook.md#trueupdestinationfailing
      - {eval_time: 22m, alertname: TrueupDestinationFailing}

  - name: a destination that was last compared over a day ago
    interval: 1m
    input_series:
      - series: trueup_destination_last_success_timestamp_seconds{job="trueup", instance="a", destination="sr"}
        values: -90000x70 4260x10
      - series: trueup_destination_last_success_timestamp_seconds{job="trueup", instance="a", destination="dq"}
        values: 0+60x80
    alert_rule_test:
      - {eval_time: 59m, alertname: TrueupDestinationStale}
      - eval_time: 60m
        alertname: TrueupDestinationStale
        exp_alerts:
          - exp_labels: {severity: warning, destination: sr}
            exp_annotations:
              summary: "No comparison with sr has succeeded in the last day."
              runbook: docs/runbook.md#trueupdestinationstale
      - {eval_time: 72m, alertname: TrueupDestinationStale}

  - name: what needs a person at a destination, counted once for two replicas
    interval: 1m
    input_series:
      - series: trueup_destination_resources{job="trueup", instance="a", destination="sr", state="held"}
        values: 2x40 0
      - series: trueup_destination_resources{job="trueup", instance="b", destination="sr", state="held"}
        values: 2x40 0
      - series: trueup_destination_resources{job="trueup", instance="a", destination="sr", state="conflict"}
        values: 1x40 0
      - series: trueup_destination_resources{job="trueup", instance="a", destination="dq", state="orphaned"}
        values: 5x41
    alert_rule_test:
      - {eval_time: 29m, alertname: TrueupDestinationBlocked}
      - eval_time: 30m
        alertname: TrueupDestinationBlocked
        exp_alerts:
          - exp_labels: {severity: warning, destination: sr}
            exp_annotations:
              summary: "Objects refused, in conflict or held at sr: 3."
              runbook: docs/runbook.md#trueupdestinationblocked
      - {eval_time: 42m, alertname: TrueupDestinationBlocked}

  - name: a destination that is left different for half a day
    interval: 1m
    input_series:
      - series: trueup_destination_resources{job="trueup", instance="a", destination="sr", state="drifted"}
        values: 4x730 0
    alert_rule_test:
      - {eval_time: 719m, alertname: TrueupDestinationDrifted}
      - eval_time: 720m
        alertname: TrueupDestinationDrifted
        exp_alerts:
          - exp_labels: {severity: info, destination: sr}
            exp_annotations:
              summary: "Objects left different from git at sr: 4."
              runbook: docs/runbook.md#trueupdestinationdrifted
      - {eval_time: 732m, alertname: TrueupDestinationDrifted}

  - name: each team gets an alert of its own, with its own count, and so does what no team has
    interval: 1m
    input_series:
      - series: trueup_resources{job="trueup", instance="a", source="all", team="pay", kind="suite", state="held"}
        values: 2x40
      - series: trueup_resources{job="trueup", instance="a", source="all", team="pay", kind="contract", state="held"}
        values: 1x40
      - series: trueup_resources{job="trueup", instance="a", source="all", team="ads", kind="suite", state="held"}
        values: 0x40
      - series: trueup_resources{job="trueup", instance="a", source="all", kind="suite", state="held"}
        values: 5x40
      - series: trueup_checks{job="trueup", instance="a", source="all", team="ads", status="fail"}
        values: 4x40
      - series: trueup_checks{job="trueup", instance="b", source="all", team="ads", status="fail"}
        values: 4x40
    alert_rule_test:
      - eval_time: 30m
        alertname: TrueupChangesHeld
        exp_alerts:
          - exp_labels: {severity: warning, source: all, team: pay}
            exp_annotations:
              summary: "Resources waiting for approval in all for pay: 3."
              runbook: docs/runbook.md#trueupchangesheld
          - exp_labels: {severity: warning, source: all}
            exp_annotations:
              summary: "Resources waiting for approval in all: 5."
              runbook: docs/runbook.md#trueupchangesheld
      - eval_time: 1m
        alertname: TrueupChecksFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: all, team: ads}
            exp_annotations:
              summary: "Checks failing in all for ads: 4."
              runbook: docs/runbook.md#trueupchecksfailing

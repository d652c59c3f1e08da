# For promtool test rules. Each check lists all that fires at a time, so a rule
# that fires in another's story fails too.
rule_files: [../../../../../docs/alerts.yaml]
evaluation_interval: 5m # a finer one costs seconds
tests:
  - name: a long upgrade, with a pool at the limit and a short outage of Git, alerts nobody
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="a"}', values: 1x300}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 60+60x300}
      - {series: 'upkeep_skew_headroom_minors{cluster="prod",subject="pool/workers"}', values: 0x300}
      - {series: 'upkeep_git_up{operation="fetch",instance="a"}', values: 1x10 0x20 1x270}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, severity, cluster) (ALERTS{alertstate="firing"})', eval_time: 31m}
      - {expr: *firing, eval_time: 5h}

  - name: a daily schedule is not late
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Current",instance="a"}', values: 1x300}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 86400x300}
    promql_expr_test:
      - {expr: *firing, eval_time: 5h}

  - name: a failed change pages once, though a standby sees it too
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Failed",instance="a"}', values: 1x120}
      - {series: 'upkeep_failure_info{cluster="prod",subject="component/web",reason="Unhealthy",instance="a"}', values: 1x120}
      - {series: 'upkeep_failure_info{cluster="prod",subject="component/web",reason="Unhealthy",instance="b"}', values: 1x120}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="UpkeepChangeFailed",severity="critical",cluster="prod"}', value: 1}

  - name: a blocker is a ticket, after an hour
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Blocked",instance="a"}', values: 1x120}
      - {series: 'upkeep_failure_info{cluster="prod",subject="component/web",reason="ImageNotFound",instance="a"}', values: 1x120}
    promql_expr_test:
      - {expr: *firing, eval_time: 59m}
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="UpkeepClusterStuck",severity="warning",cluster="prod"}', value: 1}

  - name: a skew outside the policy pages
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_skew_headroom_minors{cluster="prod",subject="pool/workers"}', values: -1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="UpkeepSkewViolated",severity="critical",cluster="prod"}', value: 1}

  - name: a pool that stays at the limit is a ticket
    interval: 5m
    input_series:
      - {series: 'upkeep_build_info', values: 1x400}
      - {series: 'upkeep_skew_headroom_minors{cluster="prod",subject="pool/workers"}', values: 0x400}
    promql_expr_test:
      - {expr: *firing, eval_time: 23h}
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="UpkeepSkewAtLimit",severity="warning",cluster="prod"}', value: 1}

  - name: an upkeep that vanishes in an upgrade pages
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="a"}', values: 1x5 stale}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 60+60x5 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UpkeepUpgradeAbandoned",severity="critical",cluster="prod"}', value: 1}

  - name: so does one that hangs in it
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="a"}', values: 1x60}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="UpkeepUpgradeAbandoned",severity="critical",cluster="prod"}', value: 1}
          - {labels: '{alertname="UpkeepPassOverdue",severity="warning",cluster="prod"}', value: 1}

  - name: a successor that takes the upgrade over does not
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="a"}', values: 1x5 stale}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 60+60x5 stale}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="b"}', values: _x10 1x40 0x70}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="b"}', values: _x10 660+60x110}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m}
      - {expr: *firing, eval_time: 2h}

  - name: nor does a cluster that is let go at rest
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="a"}', values: 1x5 0x5 stale}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 60+60x11 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 1h}

  - name: a pass that does not end at rest is a ticket
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Upgrading",instance="a"}', values: 0x60}
      - {series: 'upkeep_next_pass_timestamp_seconds{cluster="prod",instance="a"}', values: 60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="UpkeepPassOverdue",severity="warning",cluster="prod"}', value: 1}

  - name: an unreachable cluster is a ticket
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Unreachable",instance="a"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="UpkeepClusterUnreachable",severity="warning",cluster="prod"}', value: 1}

  - name: one that a standby reaches is not
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Unreachable",instance="a"}', values: 1x30}
      - {series: 'upkeep_cluster_phase{cluster="prod",phase="Unreachable",instance="b"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}

  - name: an image that is gone is a ticket
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_warning_info{cluster="prod",subject="component/web",reason="ImageGone"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="UpkeepRiskAhead",severity="warning",cluster="prod"}', value: 1}

  - name: other warnings, and a burst of drift, are not
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_warning_info{cluster="prod",subject="component/web",reason="StalePin"}', values: 1x180}
      - {series: 'upkeep_events_total{cluster="prod",result="DriftCorrected"}', values: 1+5x4 21x175}
    promql_expr_test:
      - {expr: *firing, eval_time: 64m}
      - {expr: *firing, eval_time: 3h}

  - name: drift on every pass is
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_events_total{cluster="prod",result="DriftCorrected"}', values: 1+1x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="UpkeepDriftFight",severity="warning",cluster="prod"}', value: 1}

  - name: Git refuses pushes for half an hour
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_git_up{operation="push",instance="a"}', values: 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="UpkeepGitFailing",severity="warning"}', value: 1}

  - name: a notification is dropped
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_notifications_total{destination="slack",outcome="dropped"}', values: 0x5 1x100}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="UpkeepNotificationsDropped",severity="warning"}', value: 1}
      - {expr: *firing, eval_time: 90m}

  - name: one upkeep of two is down
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'upkeep_build_info{job="u",instance="b"}', values: 1x5 stale}
      - {series: 'up{job="u",instance="b"}', values: 1x5 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UpkeepDown",severity="warning"}', value: 1}

  - name: what else is down is not upkeep's affair
    interval: 1m
    input_series:
      - {series: 'upkeep_build_info{job="u",instance="a"}', values: 1x400}
      - {series: 'up{job="other",instance="b"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}

  - name: no upkeep is scraped at all
    interval: 1m
    input_series:
      - {series: 'up{job="other",instance="b"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="UpkeepDown",severity="warning"}', value: 1}

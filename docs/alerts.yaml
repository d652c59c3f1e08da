# Prometheus rules for "upkeep run --listen"; monitoring.md explains them.
# Page on critical, and make a ticket of a warning. Rules about a cluster leave
# out the instance, so that a standby or a new pod raises no second alert.
groups:
  - name: upkeep
    rules:
      - alert: UpkeepChangeFailed
        expr: max by (cluster, subject, reason) (upkeep_failure_info{reason=~"DrainFailed|DriverFailed|Unhealthy"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.subject }} has failed ({{ $labels.reason }})"
          description: "A component may be down, or a node cordoned. upkeep status {{ $labels.cluster }} gives the cause and the remedy."

      - alert: UpkeepSkewViolated
        expr: min by (cluster, subject) (upkeep_skew_headroom_minors) < 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.subject }} is outside the version-skew policy"
          description: "Something other than upkeep has moved a version, or an old node has joined. See upkeep plan {{ $labels.cluster }}."

      # A cluster whose last word was Upgrading, and of which no upkeep tells any more, or only one that hangs.
      - alert: UpkeepUpgradeAbandoned
        expr: |
          max by (cluster) (last_over_time(upkeep_cluster_phase{phase="Upgrading"}[6h])) == 1
          unless on (cluster) upkeep_cluster_phase{phase="Upgrading"} == 0
          unless on (cluster) upkeep_next_pass_timestamp_seconds > time() - 900
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }}: no upkeep is finishing the upgrade"
          description: "A node may be cordoned, or the control plane down. Any upkeep that can reach the cluster carries on from its journal."

      - alert: UpkeepClusterStuck
        expr: |
          max by (cluster) (upkeep_cluster_phase{phase=~"Blocked|Failed|Invalid"}) == 1
          unless on (cluster) upkeep_failure_info{reason=~"DrainFailed|DriverFailed|Unhealthy"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: a change cannot be made"
          description: "upkeep status {{ $labels.cluster }} gives the cause and the remedy."

      - alert: UpkeepClusterUnreachable
        expr: min by (cluster) (upkeep_cluster_phase{phase="Unreachable"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: upkeep cannot reach it"
          description: "It holds up later waves. upkeep status {{ $labels.cluster }} gives the cause."

      - alert: UpkeepPassOverdue
        expr: time() - max by (cluster) (upkeep_next_pass_timestamp_seconds) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: a pass is over half an hour late"
          description: "Its status may be out of date. See upkeep's log."

      - alert: UpkeepSkewAtLimit
        expr: min by (cluster, subject) (upkeep_skew_headroom_minors) == 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.subject }} is as far behind as the policy allows"
          description: "Upgrade it before the control plane's next minor version."

      - alert: UpkeepRiskAhead
        expr: max by (cluster, subject, reason) (upkeep_warning_info{reason=~"ImageGone|ExternalOverdue"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.subject }} has the warning {{ $labels.reason }}"
          description: "upkeep status {{ $labels.cluster }} gives the cause and the remedy."

      - alert: UpkeepDriftFight
        expr: sum by (cluster) (increase(upkeep_events_total{result="DriftCorrected"}[1h])) > 10
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }}: something keeps undoing what Git says"
          description: "upkeep log {{ $labels.cluster }} names the objects, and who changes them."

      - alert: UpkeepGitFailing
        expr: upkeep_git_up == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "upkeep at {{ $labels.instance }} cannot {{ $labels.operation }}"
          description: "Nothing new starts, and no event is lost. Its log gives the cause."

      - alert: UpkeepNotificationsDropped
        expr: increase(upkeep_notifications_total{outcome="dropped"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "upkeep at {{ $labels.instance }} has dropped {{ $labels.destination }} notifications"
          description: "Its log gives the cause, and upkeep log has every event."

      # This holds whatever the job is called.
      - alert: UpkeepDown
        expr: |
          up == 0 and on (job, instance) last_over_time(upkeep_build_info[1d])
          or absent(upkeep_build_info)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "upkeep is not running, or cannot be scraped"
          description: "Nothing is upgraded, and no drift is put back."

groups:
  - name: tunelet-operator
    rules:
      - alert: TuneletHasNoLeader
        expr: absent(tunelet_operator_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Tunelet operator is leading, so no trial is started or scheduled.
      - alert: TuneletApiErrors
        expr: |
          sum by (namespace) (rate(tunelet_operator_api_errors_total[5m]))
            / sum by (namespace) (rate(tunelet_operator_api_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the requests of the operator in {{ $labels.namespace }} fail.'
      - alert: TuneletReconcileErrors
        expr: sum by (namespace) (increase(tunelet_operator_reconcile_errors_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The operator in {{ $labels.namespace }} keeps failing on an experiment. Its log says which.
  # A scrape without honorLabels moves an experiment's namespace to exported_namespace, and these rules copy it back.
  # They keep that label too: OpenShift overwrites an alert's namespace, and two experiments may have the same name.
  - name: tunelet-experiments
    rules:
      # The reason may change while the experiment stays stalled, so it is left out of the alert's identity.
      - alert: TuneletExperimentStalled
        expr: |
          max by (namespace, exported_namespace, experiment) (
            label_replace(tunelet_experiment_stalled, "namespace", "$1", "exported_namespace", "(.+)")
          ) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.experiment }} is stalled. kubectl describe says why.'
      # A failed experiment may be kept for months. This fires only in the hour after it failed.
      - alert: TuneletExperimentFailed
        expr: |
          label_replace(
            max by (namespace, exported_namespace, experiment) (tunelet_experiment_phase{phase="Failed"}) == 1
              unless min by (namespace, exported_namespace, experiment) (min_over_time(tunelet_experiment_phase{phase="Failed"}[1h])) == 1,
            "namespace", "$1", "exported_namespace", "(.+)"
          )
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.experiment }} has failed.'
      # A step counts only once it has ended, so the window is long, and the alert waits until it is filled.
      # On OpenShift a rule sees only the series of its own namespace, so the second half uses the operator's totals.
      - alert: TuneletLowTrainingShare
        expr: |
          (
            sum by (namespace, experiment) (increase(tunelet_trial_step_seconds_total[2h]))
              / sum by (namespace, experiment) (increase(tunelet_trial_slot_seconds_total[2h]))
              and on (namespace, experiment) tunelet_trial_info
            or on (namespace, experiment) label_replace(
              sum by (namespace, exported_namespace, experiment) (increase(tunelet_experiment_step_seconds_total[2h]))
                / sum by (namespace, exported_namespace, experiment) (increase(tunelet_experiment_slot_seconds_total[2h]))
                and on (exported_namespace, experiment) tunelet_experiment_trials{phase="Running", exported_namespace!=""} > 0,
              "namespace", "$1", "exported_namespace", "(.+)"
            )
          ) < 0.5
        for: 2h
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.experiment }} spends {{ $value | humanizePercentage }} of its slot time in steps.

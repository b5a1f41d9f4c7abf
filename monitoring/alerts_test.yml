# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: one failed call fires, and then clears
    interval: 1m
    input_series:
      - series: 'trivet_call_failures_total{instance="a",operation="search"}'
        values: 0x4 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: TrivetCallsFailing, exp_alerts: []}
      - eval_time: 5m
        alertname: TrivetCallsFailing
        exp_alerts:
          - exp_labels: {instance: a, severity: critical, operation: search}
            exp_annotations:
              summary: "search calls fail on a, for want of a device or of memory."
      - {eval_time: 12m, alertname: TrivetCallsFailing, exp_alerts: []}

  - name: a lost device fires at once
    interval: 1m
    input_series:
      - series: 'trivet_device_state{instance="a",backend="cuda",device="cuda:0",state="lost"}'
        values: 0 1
      - series: 'trivet_device_state{instance="a",backend="cuda",device="cuda:0",state="ready"}'
        values: 1 0
    alert_rule_test:
      - {eval_time: 0m, alertname: TrivetDeviceLost, exp_alerts: []}
      - eval_time: 1m
        alertname: TrivetDeviceLost
        exp_alerts:
          - exp_labels: {instance: a, severity: warning, backend: cuda, device: "cuda:0", state: lost}
            exp_annotations:
              summary: "cuda:0 on a is out of use until the process restarts."

  - name: tries do not reset the timer, and success clears it
    interval: 1m
    input_series:
      - series: 'trivet_device_state{instance="a",backend="cuda",device="cuda:0",state="set_aside"}'
        values: 1x3 0 1x6 0
      - series: 'trivet_device_state{instance="a",backend="cuda",device="cuda:0",state="starting"}'
        values: 0x3 1 0x7
      - series: 'trivet_device_state{instance="a",backend="cuda",device="cuda:0",state="ready"}'
        values: 0x11 1
    alert_rule_test:
      - {eval_time: 9m, alertname: TrivetDeviceDown, exp_alerts: []}
      - eval_time: 10m
        alertname: TrivetDeviceDown
        exp_alerts:
          - exp_labels: {instance: a, severity: warning, backend: cuda, device: "cuda:0"}
            exp_annotations:
              summary: "cuda:0 on a has not come back in ten minutes."
      - {eval_time: 12m, alertname: TrivetDeviceDown, exp_alerts: []}

  - name: only a device that comes back is flapping
    interval: 1m
    input_series:
      - series: 'trivet_device_failures_total{instance="a",backend="cuda",device="cuda:0"}'
        values: 0+1x15
      - series: 'trivet_device_state{instance="a",backend="cuda",device="cuda:0",state="ready"}'
        values: 1x10 0x4
    alert_rule_test:
      - {eval_time: 3m, alertname: TrivetDeviceFlapping, exp_alerts: []}
      - eval_time: 10m
        alertname: TrivetDeviceFlapping
        exp_alerts:
          - exp_labels: {instance: a, severity: warning, backend: cuda, device: "cuda:0"}
            exp_annotations:
              summary: "cuda:0 on a keeps failing and coming back."
      - {eval_time: 14m, alertname: TrivetDeviceFlapping, exp_alerts: []}

  - name: only a large share of fallbacks for memory fires
    interval: 1m
    input_series:
      - series: 'trivet_fallbacks_total{instance="a",operation="search",reason="no_memory"}'
        values: 0+25x20
      - series: 'trivet_fallbacks_total{instance="a",operation="predict",reason="no_memory"}'
        values: 0+1x20
      - series: 'trivet_fallbacks_total{instance="a",operation="predict",reason="warming"}'
        values: 0+50x20
      - series: 'trivet_calls_total{instance="a",backend="cuda",device="cuda:0",operation="search"}'
        values: 0+75x20
      - series: 'trivet_calls_total{instance="a",backend="cpu",device="cpu",operation="search"}'
        values: 0+25x20
      - series: 'trivet_calls_total{instance="a",backend="cpu",device="cpu",operation="predict"}'
        values: 0+100x20
    alert_rule_test:
      - {eval_time: 9m, alertname: TrivetDeviceOutOfMemory, exp_alerts: []}
      - eval_time: 15m
        alertname: TrivetDeviceOutOfMemory
        exp_alerts:
          - exp_labels: {instance: a, severity: warning, operation: search}
            exp_annotations:
              summary: "A device on a has no room for 25% of search calls."

  - name: one burst of refusals is let pass
    interval: 1m
    input_series:
      - series: 'trivet_queue_refused_total{instance="a"}'
        values: 0+10x10
      - series: 'trivet_queue_refused_total{instance="b"}'
        values: 0 500x10
    alert_rule_test:
      - {eval_time: 4m, alertname: TrivetQueueRefusing, exp_alerts: []}
      - eval_time: 6m
        alertname: TrivetQueueRefusing
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "The queue on a is full, and refuses requests."

  - name: the slowest hundredth counts
    interval: 1m
    input_series:
      - series: 'trivet_queue_wait_seconds_bucket{instance="a",le="1.048576"}'
        values: 0+950x20
      - series: 'trivet_queue_wait_seconds_bucket{instance="a",le="+Inf"}'
        values: 0+1000x20
      - series: 'trivet_queue_wait_seconds_bucket{instance="b",le="0.524288"}'
        values: 0+995x20
      - series: 'trivet_queue_wait_seconds_bucket{instance="b",le="1.048576"}'
        values: 0+995x20
      - series: 'trivet_queue_wait_seconds_bucket{instance="b",le="+Inf"}'
        values: 0+1000x20
    alert_rule_test:
      - {eval_time: 9m, alertname: TrivetQueueSlow, exp_alerts: []}
      - eval_time: 15m
        alertname: TrivetQueueSlow
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "Requests on a wait over a second before they run."

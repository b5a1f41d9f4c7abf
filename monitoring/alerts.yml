# Prometheus rules for processes that embed Trivet. docs/monitoring.md says what to do about each.
# They aggregate with `without`, so an alert keeps the labels of its target and of the application.
groups:
  - name: trivet
    rules:
      - alert: TrivetCallsFailing
        expr: increase(trivet_call_failures_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.operation }} calls fail on {{ $labels.instance }}, for want of a device or of memory."

      - alert: TrivetDeviceLost
        expr: trivet_device_state{state="lost"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is out of use until the process restarts."

      # Each new try shows as `starting`, which must not reset the timer.
      - alert: TrivetDeviceDown
        expr: sum without (state) (trivet_device_state{state=~"set_aside|starting"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has not come back in ten minutes."

      - alert: TrivetDeviceFlapping
        expr: increase(trivet_device_failures_total[15m]) > 5 and ignoring (state) trivet_device_state{state="ready"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} keeps failing and coming back."

      - alert: TrivetDeviceOutOfMemory
        expr: |
          sum without (reason) (rate(trivet_fallbacks_total{reason="no_memory"}[5m]))
            / sum without (backend, device) (rate(trivet_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A device on {{ $labels.instance }} has no room for {{ $value | humanizePercentage }} of {{ $labels.operation }} calls."

      - alert: TrivetQueueRefusing
        expr: rate(trivet_queue_refused_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue on {{ $labels.instance }} is full, and refuses requests."

      - alert: TrivetQueueSlow
        expr: histogram_quantile(0.99, rate(trivet_queue_wait_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests on {{ $labels.instance }} wait over a second before they run."

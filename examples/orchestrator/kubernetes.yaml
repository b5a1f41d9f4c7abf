apiVersion: apps/v1
kind: Deployment
metadata: {name: orchestrator}
spec:
  # The roster and its holds live in one process, so two must never serve at once.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: orchestrator}
  template:
    metadata:
      labels: {app: orchestrator}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8462"}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: orchestrator
          image: trivet-orchestrator
          imagePullPolicy: IfNotPresent
          ports: [{name: http, containerPort: 8462}]
          # Trivet takes its number of workers from the limit. For a GPU, add nvidia.com/gpu: 1.
          resources:
            limits: {cpu: "2", memory: 1Gi}
          # It listens only once its kernels are compiled.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: kernels, mountPath: /tmp}]
      volumes: [{name: kernels, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: orchestrator}
spec:
  selector: {app: orchestrator}
  ports: [{name: http, port: 8462, targetPort: http}]
---
# The daemon checks no identity, so only pods with this label may reach it. Give Prometheus the label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: orchestrator}
spec:
  podSelector:
    matchLabels: {app: orchestrator}
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {orchestrator-client: "true"}
      ports: [{port: http}]

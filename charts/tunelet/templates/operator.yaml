{{- $name := include "tunelet.name" . }}
{{- /* Istio's proxy may refuse a connection to a pod's own address. */}}
{{- $annotations := merge (deepCopy .Values.operator.podAnnotations) (dict "traffic.sidecar.istio.io/excludeOutboundPorts" "9464") }}
{{- if .Values.monitoring.annotations }}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tunelet.operatorLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "tunelet.operatorSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tunelet.operatorLabels" . | fromYaml) .Values.operator.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson $annotations }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "tunelet.podSpec" . | nindent 6 }}
      {{- with .Values.operator.affinity }}
      affinity: {{ toJson . }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "tunelet.operatorSelector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: operator
          command: [node, /app/operator.js]
          {{- include "tunelet.container" . | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
{{- if gt (int .Values.operator.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tunelet.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tunelet.operatorSelector" . | nindent 6 }}
{{- end }}

{{- /* Series name their experiment's namespace themselves. Without honorLabels it would become exported_namespace. */}}
{{- $name := include "tunelet.name" . }}
{{- $labels := include "tunelet.labels" . | fromYaml }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "tunelet.operatorLabels" $ | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "tunelet.operatorSelector" $ | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tunelet.operatorSelector" $ | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .interval }}, honorLabels: true}
{{- end }}
{{- end }}
{{- with $monitor := .Values.monitoring.podMonitor }}
{{- if .enabled }}
{{- $namespaces := include "tunelet.podMonitorNamespaces" $ | fromJsonArray }}
{{- $selector := empty $.Values.watchNamespaces | ternary (dict "any" true) (dict "matchNames" $.Values.watchNamespaces) }}
{{- range $namespace := $namespaces | default (list $.Release.Namespace) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-trials
  namespace: {{ $namespace | quote }}
  labels: {{- merge dict $monitor.labels $labels | toYaml | nindent 4 }}
spec:
  namespaceSelector: {{ empty $namespaces | ternary $selector (dict "matchNames" (list $namespace)) | toJson }}
  selector:
    matchLabels: {{- include "tunelet.trialSelector" $ | nindent 6 }}
  podMetricsEndpoints:
    - {port: tunelet-metrics, interval: {{ $monitor.interval }}, honorLabels: true}
{{- end }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
spec: {{- $.Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}

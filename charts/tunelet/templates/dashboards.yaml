{{- $settings := .Values.monitoring.dashboards }}
{{- if $settings.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tunelet.name" $ }}-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $settings.namespace | default $.Release.Namespace | quote }}
  labels: {{- merge dict $settings.labels (include "tunelet.labels" $ | fromYaml) | toYaml | nindent 4 }}
  annotations: {{ toJson $settings.annotations }}
data:
  tunelet-{{ base $path }}: | {{- $.Files.Get $path | nindent 4 }}
{{- end }}
{{- end }}

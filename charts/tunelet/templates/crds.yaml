{{- /* Helm never upgrades a chart's crds folder, so they are templates. Removing one would delete every experiment. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "crds-source/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $extra := dict "labels" (include "tunelet.labels" $ | fromYaml) "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ merge $crd (dict "metadata" $extra) | toYaml }}
{{- end }}
{{- end }}

{{- define "tunelet.name" -}}
{{- contains "tunelet" .Release.Name | ternary .Release.Name (printf "%s-tunelet" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, which must not collide with another release of the same name. */}}
{{- define "tunelet.globalName" -}}
{{ include "tunelet.name" . }}-{{ .Release.Namespace }}
{{- end -}}

{{- define "tunelet.labels" -}}
app.kubernetes.io/name: tunelet
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "tunelet.operatorSelector" -}}
app.kubernetes.io/name: tunelet
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "tunelet.operatorLabels" -}}
{{ include "tunelet.labels" . }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "tunelet.trialSelector" -}}
app.kubernetes.io/managed-by: tunelet
{{- end -}}

{{/* A JSON list. Empty means one PodMonitor for all, which on OpenShift finds pods only in its own namespace. */}}
{{- define "tunelet.podMonitorNamespaces" -}}
{{- $fallback := .Capabilities.APIVersions.Has "security.openshift.io/v1" | ternary .Values.watchNamespaces list -}}
{{- .Values.monitoring.podMonitor.namespaces | default $fallback | toJson -}}
{{- end -}}

{{/* Takes a list of the root and "operator" or "sidecar". */}}
{{- define "tunelet.image" -}}
{{- $root := first . -}}
{{- $part := last . -}}
{{- with (get $root.Values $part).image -}}
{{- . -}}
{{- else -}}
{{- $registry := required "Set images.registry to where `npm run images` pushed the images" $root.Values.images.registry -}}
{{- printf "%s/tunelet-%s:%s" (trimSuffix "/" $registry) $part ($root.Values.images.tag | default $root.Chart.AppVersion) -}}
{{- end -}}
{{- end -}}

{{/* What the operator's pods and the uninstall hook's have in common. */}}
{{- define "tunelet.podSpec" -}}
enableServiceLinks: false
securityContext: {{ toJson .Values.operator.podSecurityContext }}
{{- with .Values.images.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $field, $value := pick .Values.operator "priorityClassName" "nodeSelector" "tolerations" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "tunelet.container" -}}
image: {{ include "tunelet.image" (list . "operator") | quote }}
imagePullPolicy: {{ .Values.images.pullPolicy }}
resources: {{ toJson .Values.operator.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  - name: TUNELET_NAMESPACE
    valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
  - name: TUNELET_POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  {{- if and .Values.prometheus.sendToken (not (hasPrefix "https://" .Values.prometheus.url)) }}
  {{- fail "prometheus.sendToken needs a prometheus.url that starts with https://" }}
  {{- end }}
  {{- $settings := dict
    "WATCH_NAMESPACES" (join "," .Values.watchNamespaces)
    "SIDECAR_IMAGE" (include "tunelet.image" (list . "sidecar"))
    "SIDECAR_PULL_POLICY" .Values.images.pullPolicy
    "SIDECAR_RESOURCES" (toJson .Values.sidecar.resources)
    "PROMETHEUS_URL" .Values.prometheus.url
    "PROMETHEUS_SEND_TOKEN" (.Values.prometheus.sendToken | default false)
    "API_QPS" (int .Values.operator.apiQps)
    "API_BURST" (int .Values.operator.apiBurst)
    "LOG_LEVEL" .Values.operator.logLevel
    "LEASE_NAME" (include "tunelet.name" .)
    "KEY_SECRET" (printf "%s-key" (include "tunelet.name" .))
    "SCRAPE_ANNOTATIONS" .Values.monitoring.annotations
  }}
  {{- range $name, $value := $settings }}
  - name: TUNELET_{{ $name }}
    value: {{ toString $value | quote }}
  {{- end }}
  {{- range .Values.operator.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{/*
A role and its binding to a ServiceAccount of the release. Takes root, name, account and rules, and optionally
annotations. With `namespaces` it creates a Role in each, and otherwise one ClusterRole.
*/}}
{{- define "tunelet.grant" -}}
{{- range $namespace := .namespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $.name "labels" (include "tunelet.labels" $.root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with $.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- $.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- end }}
{{- end -}}

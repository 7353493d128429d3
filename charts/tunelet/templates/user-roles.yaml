{{- if .Values.rbac.aggregate }}
{{- $global := include "tunelet.globalName" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}-view
  labels:
    {{- include "tunelet.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
  - {apiGroups: [tunelet.dev], resources: [experiments, trials], verbs: [get, list, watch]}
---
# Only the operator writes Trials and statuses. A user stops a trial by deleting it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}-edit
  labels:
    {{- include "tunelet.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
  - {apiGroups: [tunelet.dev], resources: [experiments], verbs: [create, update, patch]}
  - {apiGroups: [tunelet.dev], resources: [experiments, trials], verbs: [get, list, watch, delete, deletecollection]}
{{- end }}

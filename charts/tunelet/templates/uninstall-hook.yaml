{{- /*
With no operator, its finalizers would block the deletion of an Experiment and of its namespace for ever.
This runs after the operator has lost its permissions, so that it cannot add one again. So the hook needs its own.
*/}}
{{- $name := printf "%s-uninstall" (include "tunelet.name" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tunelet.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- include "tunelet.grant" (dict
  "root" .
  "name" (printf "%s-uninstall" (include "tunelet.globalName" .))
  "account" $name
  "namespaces" .Values.watchNamespaces
  "annotations" $hook
  "rules" "- {apiGroups: [tunelet.dev], resources: [experiments], verbs: [get, list, patch]}"
) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tunelet.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: '1'
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "tunelet.labels" . | nindent 8 }}
        app.kubernetes.io/component: uninstall
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "tunelet.podSpec" . | nindent 6 }}
      containers:
        - name: release-finalizers
          command: [node, /app/operator.js, release-finalizers]
          {{- include "tunelet.container" . | nindent 10 }}

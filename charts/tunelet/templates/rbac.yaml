{{- define "tunelet.experimentRules" -}}
- {apiGroups: [tunelet.dev], resources: [experiments], verbs: [get, list, watch, patch, delete]}
{{- /* It deletes no Trial, but a cluster may let only whoever can delete an object change its owner. */}}
- {apiGroups: [tunelet.dev], resources: [trials], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [tunelet.dev], resources: [experiments/status, trials/status], verbs: [update]}
- {apiGroups: [''], resources: [pods], verbs: [get, list, watch, create, delete]}
- {apiGroups: [''], resources: [events], verbs: [create, list]}
- {apiGroups: [''], resources: [persistentvolumeclaims], verbs: [get]}
- {apiGroups: [''], resources: [limitranges, resourcequotas], verbs: [list]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: [get]}
{{- end }}

{{- /* Kubernetes cannot limit `create` to a name. */}}
{{- define "tunelet.ownRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ . }}], verbs: [get, update]}
- {apiGroups: [''], resources: [secrets], verbs: [create]}
- {apiGroups: [''], resources: [secrets], resourceNames: [{{ . }}-key], verbs: [get]}
{{- end }}

{{- $name := include "tunelet.name" . }}
{{- $global := include "tunelet.globalName" . }}
{{- $to := dict "root" . "account" $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tunelet.labels" . | nindent 4 }}
{{- $rules := include "tunelet.experimentRules" . }}
{{- include "tunelet.grant" (merge (dict "name" $global "namespaces" .Values.watchNamespaces "rules" $rules) $to) }}
{{- $rules = include "tunelet.ownRules" $name }}
{{- include "tunelet.grant" (merge (dict "name" $name "namespaces" (list .Release.Namespace) "rules" $rules) $to) }}
{{- if .Values.rbac.readNodes }}
{{- $rules = "- {apiGroups: [''], resources: [nodes], verbs: [list]}\n- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}" }}
{{- include "tunelet.grant" (merge (dict "name" (printf "%s-nodes" $global) "rules" $rules) $to) }}
{{- end }}

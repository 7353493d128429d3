{{- if .Values.networkPolicy.enabled }}
{{- $scrapers := .Values.networkPolicy.scrapers }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tunelet.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tunelet.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tunelet.operatorSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- with $scrapers }}
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      from: {{ toJson . }}
  {{- end }}
{{- range .Values.networkPolicy.trialNamespaces | default .Values.watchNamespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tunelet.globalName" $ }}-trials
  namespace: {{ quote . }}
  labels: {{- include "tunelet.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tunelet.trialSelector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9464, protocol: TCP}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
          podSelector:
            matchLabels: {{- include "tunelet.operatorSelector" $ | nindent 14 }}
        {{- range $scrapers }}
        - {{ toJson . }}
        {{- end }}
---
{{- /* Ranks connect to each other on ports that they choose. A policy cannot compare two pods' labels, so it admits every group of the namespace. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tunelet.globalName" $ }}-ranks
  namespace: {{ quote . }}
  labels: {{- include "tunelet.labels" $ | nindent 4 }}
spec:
  podSelector: &ranks
    matchLabels: {{- include "tunelet.trialSelector" $ | nindent 6 }}
    matchExpressions: [{key: tunelet.dev/group, operator: Exists}]
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *ranks}]
{{- end }}
{{- end }}

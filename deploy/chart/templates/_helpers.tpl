{{- define "celgate.selector" -}}
app.kubernetes.io/name: celgate
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* Labels come last, so that a template can add to them. */}}
{{- define "celgate.metadata" -}}
namespace: {{ .Release.Namespace }}
name: {{ .Release.Name }}
labels:
  {{- include "celgate.selector" . | nindent 2 }}
{{- end }}

{{/* A role and its binding to celgate. It takes root, name, rules and, unless it is for the whole cluster, namespace. */}}
{{- define "celgate.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  {{- with $.namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  name: {{ $.name }}
  labels:
    {{- include "celgate.selector" $.root | nindent 4 }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
- {kind: ServiceAccount, namespace: {{ $.root.Release.Namespace }}, name: {{ $.root.Release.Name }}}
{{- else }}
rules:
{{ $.rules }}
{{- end }}
{{- end }}
{{- end }}

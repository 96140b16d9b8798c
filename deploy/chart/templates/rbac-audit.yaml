{{- if .Values.audit.enabled }}
{{- $rules := list }}
{{- range $kind := concat .Values.audit.kinds .Values.audit.extraKinds }}
{{- $resource := splitList "." $kind | first }}
{{- $group := splitList "." $kind | rest | join "." }}
{{- if and (eq $resource "*") (has $group (list "" "*")) }}
{{- fail "a wildcard in audit.kinds would take in Secrets: name the resources of the core group one by one" }}
{{- end }}
{{- $rules = append $rules (dict "apiGroups" (list $group) "resources" (list $resource) "verbs" (list "list" "watch")) }}
{{- end }}
{{- $verbs := list "list" "watch" "create" "patch" "delete" }}
{{- $rules = append $rules (dict "apiGroups" (list "openreports.io") "resources" (list "reports" "clusterreports") "verbs" $verbs) }}
{{- $rules = append $rules (dict "apiGroups" (list "wgpolicyk8s.io") "resources" (list "policyreports" "clusterpolicyreports") "verbs" $verbs) }}
{{- include "celgate.grant" (dict "root" . "name" (printf "%s-audit" .Release.Name) "rules" (toYaml $rules)) }}
{{- if .Values.audit.aggregateToView }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view-reports
  labels:
    {{- include "celgate.selector" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- {apiGroups: [openreports.io], resources: [reports], verbs: [get, list, watch]}
- {apiGroups: [wgpolicyk8s.io], resources: [policyreports], verbs: [get, list, watch]}
{{- end }}
{{- end }}

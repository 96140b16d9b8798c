{{- /* GKE admits a Pod of a system priority class only into a namespace that has a quota for the class. */}}
{{- if hasPrefix "system-" .Values.priorityClassName -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "celgate.metadata" . | nindent 2 }}
spec:
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}

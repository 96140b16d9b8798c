{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "celgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "celgate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: {{ .Values.ports.admission }}}]
    from: {{ toJson .Values.networkPolicy.admissionFrom }}
  - ports: [{port: {{ .Values.ports.ops }}}]
    from: {{ toJson .Values.networkPolicy.opsFrom }}
{{- end }}

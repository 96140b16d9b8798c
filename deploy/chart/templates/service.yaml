apiVersion: v1
kind: Service
metadata:
  {{- include "celgate.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "celgate.selector" . | nindent 4 }}
  ports:
  - {name: admission, port: 443, targetPort: admission}

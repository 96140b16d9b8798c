apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "celgate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* A replica that is not ready serves nobody, and must not block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "celgate.selector" . | nindent 6 }}

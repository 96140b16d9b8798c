# Deleting takes two deliberate steps: remove the label, then delete.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deletion-protection
  annotations:
    kubernetes.io/description: Objects labelled celgate.dev/protected=true cannot be deleted
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [DELETE]
      resources: [namespaces, persistentvolumes, persistentvolumeclaims, services, configmaps, secrets]
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [DELETE]
      resources: [deployments, statefulsets, daemonsets]
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      operations: [DELETE]
      resources: [customresourcedefinitions]
  matchConditions:
  # A deletion that has begun must be able to finish.
  - name: not-yet-deleted
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  validations:
  - expression: oldObject.metadata.?labels[?'celgate.dev/protected'].orValue('') != 'true'
    messageExpression: "oldObject.metadata.name + ' is protected: remove its label celgate.dev/protected first'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deletion-protection
spec:
  policyName: deletion-protection
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

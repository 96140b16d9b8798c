# Such a token works for whoever finds it, until the Secret is deleted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-token-secrets
  annotations:
    kubernetes.io/description: No Secrets with service account tokens that never expire
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [secrets]
  validations:
  - expression: object.?type.orValue('') != 'kubernetes.io/service-account-token'
    message: "type kubernetes.io/service-account-token: use a projected volume, or kubectl create token"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-token-secrets
spec:
  policyName: no-token-secrets
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

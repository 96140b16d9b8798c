# A Pod that no NetworkPolicy selects takes traffic from anywhere.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-network-policy
  annotations:
    kubernetes.io/description: Pods run only in namespaces that have a NetworkPolicy
    celgate.dev/extended-cel: "true"
    celgate.dev/pod-templates: "true"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  validations:
  - expression: size(resource.List('networking.k8s.io/v1', 'networkpolicies', object.metadata.namespace).items) > 0
    messageExpression: "'namespace ' + object.metadata.namespace + ': first create a NetworkPolicy in it'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-network-policy
spec:
  policyName: require-network-policy
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

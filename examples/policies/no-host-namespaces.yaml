# A Pod in one of the node's namespaces can see the traffic or the processes of its neighbours.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-host-namespaces
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  validations:
  - expression: "!object.spec.?hostNetwork.orValue(false)"
    message: remove spec.hostNetwork
  - expression: "!object.spec.?hostPID.orValue(false)"
    message: remove spec.hostPID
  - expression: "!object.spec.?hostIPC.orValue(false)"
    message: remove spec.hostIPC
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-host-namespaces
spec:
  policyName: no-host-namespaces
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

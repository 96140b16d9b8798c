# cluster-admin may do everything, including removing these policies.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-cluster-admin
  annotations:
    kubernetes.io/description: Nobody new is bound to cluster-admin
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [rolebindings, clusterrolebindings]
  matchConditions:
  # An update that leaves the subjects alone, such as the removal of a finalizer, is not judged.
  - name: subjects-are-new
    expression: oldObject == null || object.?subjects != oldObject.?subjects
  # kube-apiserver restores the built-in bindings when it starts.
  - name: not-from-kubernetes
    expression: request.userInfo.username != 'system:apiserver'
  - name: binds-cluster-admin
    expression: object.roleRef.kind == 'ClusterRole' && object.roleRef.name == 'cluster-admin'
  variables:
  # Subjects can always be taken away.
  - name: added
    expression: object.?subjects.orValue([]).filter(s, oldObject == null || !(s in oldObject.?subjects.orValue([])))
  - name: offenders
    expression: variables.added.map(s, s.kind + ' ' + s.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': bind a narrower role than cluster-admin'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-cluster-admin
spec:
  policyName: no-cluster-admin
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

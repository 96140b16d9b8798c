# On some hosted clusters, anyone with an account at the provider is in system:authenticated.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-public-bindings
  annotations:
    kubernetes.io/description: No role is bound to everyone, or to anonymous users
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
  variables:
  # Subjects can always be taken away.
  - name: added
    expression: object.?subjects.orValue([]).filter(s, oldObject == null || !(s in oldObject.?subjects.orValue([])))
  - name: offenders
    expression: >-
      variables.added
      .filter(s, s.name in ['system:anonymous', 'system:unauthenticated', 'system:authenticated'])
      .map(s, s.kind + ' ' + s.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': bind the users, groups or service accounts that need the role'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-public-bindings
spec:
  policyName: no-public-bindings
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

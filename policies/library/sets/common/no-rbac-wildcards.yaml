# A wildcard also grants whatever is added to the cluster later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-rbac-wildcards
  annotations:
    kubernetes.io/description: Roles name their verbs, groups and resources
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [roles, clusterroles]
  matchConditions:
  # An update that leaves the rules alone, such as the removal of a finalizer, is not judged.
  - name: rules-are-new
    expression: oldObject == null || object.?rules != oldObject.?rules
  # Kubernetes itself restores the built-in roles, and copies rules into aggregated ones.
  - name: not-from-kubernetes
    expression: >-
      !(request.userInfo.username in [
        'system:apiserver', 'system:kube-controller-manager', 'system:serviceaccount:kube-system:clusterrole-aggregation-controller'])
  variables:
  # A role without rules has null here.
  - name: rules
    expression: "has(object.rules) && dyn(object.rules) != null ? object.rules : []"
  - name: offenders
    expression: >-
      variables.rules.transformList(i, rule,
        '*' in rule.verbs || '*' in rule.?apiGroups.orValue([]) || rule.?resources.orValue([]).exists(r, r.startsWith('*')),
        'rules[' + string(i) + ']')
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') +
      ': replace * with the verbs, apiGroups and resources that are needed'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-rbac-wildcards
spec:
  policyName: no-rbac-wildcards
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

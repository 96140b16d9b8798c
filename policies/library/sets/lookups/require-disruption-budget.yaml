# Without a budget, draining nodes can stop every replica at once.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-disruption-budget
  annotations:
    kubernetes.io/description: Workloads with several replicas have a PodDisruptionBudget
    celgate.dev/extended-cel: "true"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [deployments, statefulsets]
  matchConditions:
  # A workload that had several replicas before can still change.
  - name: newly-replicated
    expression: object.spec.replicas > 1 && (oldObject == null || oldObject.spec.replicas <= 1)
  variables:
  - name: labels
    expression: object.spec.template.?metadata.?labels.orValue({})
  # A budget with no selector selects no Pod, and one with an empty selector all of them.
  - name: selectors
    expression: >-
      resource.List('policy/v1', 'poddisruptionbudgets', object.metadata.namespace).items
      .filter(budget, has(budget.spec.selector)).map(budget, budget.spec.selector)
  validations:
  - expression: >-
      variables.selectors.exists(selector,
        selector.?matchLabels.orValue({}).all(key, wanted, variables.labels[?key] == optional.of(wanted)) &&
        selector.?matchExpressions.orValue([]).all(term,
          (term.operator in ['In', 'Exists']) ==
          (term.key in variables.labels && (term.operator in ['Exists', 'DoesNotExist'] || variables.labels[term.key] in term.?values.orValue([])))))
    message: "the workload has several replicas: first create a PodDisruptionBudget that selects its Pods"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-disruption-budget
spec:
  policyName: require-disruption-budget
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

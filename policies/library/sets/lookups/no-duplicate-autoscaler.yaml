# Two autoscalers for one workload undo each other's work.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-duplicate-autoscaler
  annotations:
    kubernetes.io/description: A workload has at most one HorizontalPodAutoscaler
    celgate.dev/extended-cel: "true"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [autoscaling]
      apiVersions: [v2]
      operations: [CREATE, UPDATE]
      resources: [horizontalpodautoscalers]
  matchConditions:
  - name: target-is-new
    expression: oldObject == null || object.spec.scaleTargetRef != oldObject.spec.scaleTargetRef
  variables:
  - name: target
    expression: object.spec.scaleTargetRef
  - name: rivals
    expression: >-
      resource.List('autoscaling/v2', 'horizontalpodautoscalers', object.metadata.namespace).items
      .filter(other, other.metadata.name != object.metadata.name &&
        other.spec.scaleTargetRef.kind == variables.target.kind && other.spec.scaleTargetRef.name == variables.target.name)
      .map(other, other.metadata.name)
  validations:
  - expression: size(variables.rivals) == 0
    messageExpression: "variables.target.kind + ' ' + variables.target.name + ' already has the autoscaler ' + variables.rivals[0] + ': change that one'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-duplicate-autoscaler
spec:
  policyName: no-duplicate-autoscaler
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

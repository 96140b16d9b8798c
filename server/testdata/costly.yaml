# Each binding stays within Kubernetes' cost limits, and the params multiply them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: costly}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions: [{name: has-numbers, expression: has(object.spec.numbers)}]
  validations:
  - expression: object.spec.numbers.all(a, object.spec.numbers.all(b, a + b >= 0 - size(params.metadata.name)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: costly}
spec:
  policyName: costly
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Deny}

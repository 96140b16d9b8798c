# These use each right of the chart, and move each metric: a param, a namespace, the authorizer, an error, an exception and a stored violation.
apiVersion: v1
kind: ConfigMap
metadata: {name: banned, namespace: default}
data: {image: miner}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: policies, namespace: celgate-system, labels: {celgate.dev/policy: "true"}}
data:
  policies.yaml: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: banned}
    spec:
      paramKind: {apiVersion: v1, kind: ConfigMap}
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations:
      - expression: object.spec.containers[0].image != params.data.image || !authorizer.path('/healthz').check('get').allowed()
        messageExpression: "params.data.image + ' is banned in ' + namespaceObject.metadata.name"
      - expression: object.metadata.name != 'faulty' || object.spec.missing
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: banned}
    spec:
      policyName: banned
      validationActions: [Deny]
      paramRef: {name: banned, namespace: default, parameterNotFoundAction: Deny}
    ---
    apiVersion: celgate.dev/v1alpha1
    kind: PolicyException
    metadata: {name: excused}
    spec:
      policyNames: [banned]
      matchConditions: [{name: by-name, expression: "request.name == 'excused'"}]
      reason: it is a test
      expires: "2999-01-01T00:00:00Z"
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: noted}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations: [{expression: object.metadata.name != 'good'}]
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: noted}
    spec: {policyName: noted, validationActions: [Audit]}

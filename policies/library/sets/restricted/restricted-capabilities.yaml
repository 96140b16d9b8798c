# An ordinary program needs no capability, except to listen on a low port.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restricted-capabilities
  annotations:
    kubernetes.io/description: Containers drop all capabilities, and add back only NET_BIND_SERVICE
    celgate.dev/pod-templates: "true"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods, pods/ephemeralcontainers]
  matchConditions:
  # An update is not judged if it changes only metadata, or where and for how long the Pod runs.
  - name: spec-is-new
    expression: >-
      oldObject == null || [object.spec, oldObject.spec].exists(spec, spec.exists(field,
        !(field in ['activeDeadlineSeconds', 'affinity', 'nodeSelector', 'schedulingGates', 'terminationGracePeriodSeconds', 'tolerations']) &&
        object.spec[?field] != oldObject.spec[?field]))
  # A Windows Pod cannot set these fields.
  - name: not-windows
    expression: object.spec.?os.?name.orValue('') != 'windows'
  variables:
  - name: containers
    expression: >-
      object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  - name: keeping
    expression: >-
      variables.containers
      .filter(c, !('ALL' in c.?securityContext.?capabilities.?drop.orValue([])))
      .map(c, 'container ' + c.name)
  - name: adding
    expression: >-
      variables.containers
      .filter(c, c.?securityContext.?capabilities.?add.orValue([]).exists(name, name != 'NET_BIND_SERVICE'))
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.keeping) == 0
    messageExpression: "variables.keeping.join(', ') + ': set securityContext.capabilities.drop to [ALL]'"
  - expression: size(variables.adding) == 0
    messageExpression: "variables.adding.join(', ') + ': in securityContext.capabilities.add, keep only NET_BIND_SERVICE'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restricted-capabilities
spec:
  policyName: restricted-capabilities
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

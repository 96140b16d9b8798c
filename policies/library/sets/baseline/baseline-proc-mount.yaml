# The masks on /proc hide the kernel's settings and memory.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baseline-proc-mount
  annotations:
    kubernetes.io/description: /proc stays masked, except in a user namespace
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
  # Root in a user namespace is not root on the node.
  - name: shares-the-nodes-users
    expression: object.spec.?hostUsers.orValue(true) == true
  variables:
  - name: containers
    expression: >-
      object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  - name: offenders
    expression: >-
      variables.containers
      .filter(c, c.?securityContext.?procMount.orValue('Default') != 'Default')
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') +
      ': remove securityContext.procMount, or set spec.hostUsers to false'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baseline-proc-mount
spec:
  policyName: baseline-proc-mount
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

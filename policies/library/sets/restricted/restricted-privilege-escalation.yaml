# Unless it is forbidden, a setuid program can make a process root.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restricted-privilege-escalation
  annotations:
    kubernetes.io/description: Containers forbid privilege escalation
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
  - name: offenders
    expression: >-
      variables.containers
      .filter(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true))
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': set securityContext.allowPrivilegeEscalation to false'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restricted-privilege-escalation
spec:
  policyName: restricted-privilege-escalation
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

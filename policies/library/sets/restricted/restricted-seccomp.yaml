# A container with no profile is unconfined. It inherits the profile of the Pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restricted-seccomp
  annotations:
    kubernetes.io/description: Containers have a seccomp profile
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
  - name: confined
    expression: "['RuntimeDefault', 'Localhost']"
  - name: inherited
    expression: object.spec.?securityContext.?seccompProfile.?type.orValue('')
  - name: offenders
    expression: >-
      (object.spec.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in variables.confined ? [] : ['the Pod']) +
      variables.containers
      .filter(c, !(c.?securityContext.?seccompProfile.?type.orValue(variables.inherited) in variables.confined))
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') +
      ': set securityContext.seccompProfile.type to RuntimeDefault or Localhost'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restricted-seccomp
spec:
  policyName: restricted-seccomp
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

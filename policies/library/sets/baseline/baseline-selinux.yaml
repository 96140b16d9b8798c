# Another SELinux user, role or type can lift the confinement of a container.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baseline-selinux
  annotations:
    kubernetes.io/description: No SELinux user, role or unusual type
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
  variables:
  - name: containers
    expression: >-
      object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  - name: types
    expression: "['container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t']"
  - name: withType
    expression: >-
      (!(object.spec.?securityContext.?seLinuxOptions.?type.orValue('') in [''] + variables.types) ? ['the Pod'] : []) +
      variables.containers
      .filter(c, !(c.?securityContext.?seLinuxOptions.?type.orValue('') in [''] + variables.types))
      .map(c, 'container ' + c.name)
  - name: withUser
    expression: >-
      (object.spec.?securityContext.?seLinuxOptions.?user.orValue('') != '' ? ['the Pod'] : []) +
      variables.containers
      .filter(c, c.?securityContext.?seLinuxOptions.?user.orValue('') != '')
      .map(c, 'container ' + c.name)
  - name: withRole
    expression: >-
      (object.spec.?securityContext.?seLinuxOptions.?role.orValue('') != '' ? ['the Pod'] : []) +
      variables.containers
      .filter(c, c.?securityContext.?seLinuxOptions.?role.orValue('') != '')
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.withType) == 0
    messageExpression: >-
      variables.withType.join(', ') +
      ': remove securityContext.seLinuxOptions.type, or use one of ' + variables.types.join(', ')
  - expression: size(variables.withUser) == 0
    messageExpression: "variables.withUser.join(', ') + ': remove securityContext.seLinuxOptions.user'"
  - expression: size(variables.withRole) == 0
    messageExpression: "variables.withRole.join(', ') + ': remove securityContext.seLinuxOptions.role'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baseline-selinux
spec:
  policyName: baseline-selinux
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

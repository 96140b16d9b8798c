# The runtime's AppArmor profile may be replaced by one on the node, but not turned off.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baseline-apparmor
  annotations:
    kubernetes.io/description: AppArmor is not turned off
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
  - name: offenders
    expression: >-
      (!(object.spec.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']) ? ['the Pod'] : []) +
      variables.containers
      .filter(c, !(c.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']))
      .map(c, 'container ' + c.name)
  # The older way to choose a profile. Kubernetes lets no update change these.
  - name: annotations
    expression: >-
      object.metadata.?annotations.orValue({}).filter(key,
        key.startsWith('container.apparmor.security.beta.kubernetes.io/') &&
        !(object.metadata.annotations[key] in ['', 'runtime/default']) &&
        !object.metadata.annotations[key].startsWith('localhost/')
      ).map(key, 'annotation ' + key)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') +
      ': set securityContext.appArmorProfile.type to RuntimeDefault or Localhost'
  - expression: size(variables.annotations) == 0
    messageExpression: "variables.annotations.join(', ') + ': set it to runtime/default or localhost/PROFILE'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baseline-apparmor
spec:
  policyName: baseline-apparmor
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

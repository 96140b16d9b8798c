# An intruder cannot replace the programs of a read-only container.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: read-only-root-filesystem
  annotations:
    kubernetes.io/description: Containers cannot write to their own image
    celgate.dev/pod-templates: "true"
    celgate.dev/lint-ignore: missed-containers
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods]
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
  # Ephemeral containers are left out: no profile of `kubectl debug` sets this field.
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  - name: offenders
    expression: >-
      variables.containers
      .filter(c, !c.?securityContext.?readOnlyRootFilesystem.orValue(false))
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') +
      ': set securityContext.readOnlyRootFilesystem to true, and write to a volume'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: read-only-root-filesystem
spec:
  policyName: read-only-root-filesystem
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

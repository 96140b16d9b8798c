# With runAsNonRoot the kubelet refuses an image whose user is root. A container inherits it from the Pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restricted-run-as-non-root
  annotations:
    kubernetes.io/description: Containers must run as a user other than root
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
  - name: inherited
    expression: object.spec.?securityContext.?runAsNonRoot.orValue(false)
  - name: offenders
    expression: >-
      (object.spec.?securityContext.?runAsNonRoot.orValue(true) ? [] : ['the Pod']) +
      variables.containers
      .filter(c, !c.?securityContext.?runAsNonRoot.orValue(variables.inherited))
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': set securityContext.runAsNonRoot to true'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restricted-run-as-non-root
spec:
  policyName: restricted-run-as-non-root
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

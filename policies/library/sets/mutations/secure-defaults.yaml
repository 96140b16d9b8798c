# A value that the Pod sets is kept. An image that needs root then fails to start, until its Pod says so.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: secure-defaults
  annotations:
    kubernetes.io/description: Unset security fields get the values that the restricted standard asks for
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [pods/ephemeralcontainers]
  matchConditions:
  # A Windows Pod cannot set these fields.
  - name: not-windows
    expression: object.spec.?os.?name.orValue('') != 'windows'
  variables:
  # The containers that this request adds, each with its path. Those that exist already must not change.
  - name: added
    expression: >-
      request.operation == 'CREATE' ?
      object.spec.containers.transformList(i, c, {'path': dyn('/spec/containers/' + string(i)), 'container': dyn(c)}) +
      object.spec.?initContainers.orValue([]).transformList(i, c, {'path': dyn('/spec/initContainers/' + string(i)), 'container': dyn(c)}) :
      object.spec.?ephemeralContainers.orValue([]).transformList(i, c,
        !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name),
        {'path': dyn('/spec/ephemeralContainers/' + string(i)), 'container': dyn(c)})
  # Kubernetes refuses a privileged container that forbids escalation.
  - name: unprivileged
    expression: >-
      variables.added.filter(a,
        !a.container.?securityContext.?privileged.orValue(false) &&
        !a.container.?securityContext.?capabilities.?add.orValue([]).exists(name, name.endsWith('SYS_ADMIN')))
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.added.filter(a, !has(a.container.securityContext))
        .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext', value: {}})
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.added
        .filter(a, !has(a.container.securityContext.seccompProfile) && !object.spec.?securityContext.?seccompProfile.hasValue())
        .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/seccompProfile', value: {'type': 'RuntimeDefault'}})
  # With user 0, runAsNonRoot would only keep the container from starting.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.added
        .filter(a, !has(a.container.securityContext.runAsNonRoot) && !object.spec.?securityContext.?runAsNonRoot.hasValue())
        .filter(a, a.container.securityContext.?runAsUser.or(object.spec.?securityContext.?runAsUser).orValue(1) != 0)
        .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/runAsNonRoot', value: true})
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.unprivileged.filter(a, !has(a.container.securityContext.allowPrivilegeEscalation))
        .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/allowPrivilegeEscalation', value: false})
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.unprivileged.filter(a, !has(a.container.securityContext.capabilities))
        .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/capabilities', value: {'drop': ['ALL']}})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: secure-defaults
spec:
  policyName: secure-defaults
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

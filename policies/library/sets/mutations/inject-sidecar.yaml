# The sidecar is an init container that keeps running, so it does not keep a Job from finishing. It starts before the others.
# It is as locked down as the Pod's first container, and has the same requests and limits set, so it passes where that one does.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: inject-sidecar
  annotations:
    kubernetes.io/description: Pods labelled celgate.dev/sidecar=true get a sidecar
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    objectSelector:
      matchLabels: {celgate.dev/sidecar: "true"}
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  matchConditions:
  - name: has-an-image
    expression: params.data.image != ''
  - name: name-is-free
    expression: "!(object.spec.containers + object.spec.?initContainers.orValue([])).exists(c, c.name == params.data.name)"
  variables:
  - name: model
    expression: object.spec.containers[0]
  - name: securityContext
    expression: >-
      {
        'allowPrivilegeEscalation': dyn(false), 'readOnlyRootFilesystem': dyn(true), 'runAsNonRoot': dyn(true),
        'capabilities': dyn({'drop': ['ALL']}), 'seccompProfile': dyn({'type': 'RuntimeDefault'})
      }.transformMap(field, value,
        field == 'capabilities' ? 'ALL' in variables.model.?securityContext.?capabilities.?drop.orValue([]) :
        field == 'seccompProfile' ? variables.model.?securityContext.?seccompProfile.hasValue() :
        variables.model.?securityContext[?field] == optional.of(value),
        value)
  # The resources for which the namespace's LimitRange has filled in a default. It will do so for a new container too.
  - name: ranged
    expression: >-
      ['cpu', 'memory'].filter(name,
        object.metadata.?annotations[?'kubernetes.io/limit-ranger'].orValue('').matches('[:;,] ' + name + '[ ,]'))
  # No more than the first container's limit, which any LimitRange has let through. A Pod's own resources cover the sidecar.
  - name: sizes
    expression: >-
      {'cpu': params.data.?cpu.orValue('100m'), 'memory': params.data.?memory.orValue('128Mi')}
      .transformMap(name, size, !has(object.spec.resources) && !(name in variables.ranged),
        quantity(variables.model.?resources.?limits[?name].orValue(size)).isLessThan(quantity(size)) ? variables.model.resources.limits[name] : size)
  - name: sidecar
    expression: >-
      {
        'name': dyn(params.data.name), 'image': dyn(params.data.image), 'restartPolicy': dyn('Always'),
        ?'securityContext': optional.ofNonZeroValue(dyn(variables.securityContext)),
        'resources': dyn({
          'requests': variables.sizes.transformMap(name, size, name in variables.model.?resources.?requests.orValue({}), size),
          'limits': variables.sizes.transformMap(name, size, name in variables.model.?resources.?limits.orValue({}), size)
        })
      }
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        has(object.spec.initContainers) ?
        [JSONPatch{op: 'add', path: '/spec/initContainers/0', value: variables.sidecar}] :
        [JSONPatch{op: 'add', path: '/spec/initContainers', value: [variables.sidecar]}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: inject-sidecar
spec:
  policyName: inject-sidecar
  paramRef:
    name: inject-sidecar
    namespace: celgate-system
    parameterNotFoundAction: Allow
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: inject-sidecar
  namespace: celgate-system
data:
  # The container's name.
  name: "sidecar"
  # Required.
  image: ""
  # Quantities: its requests, and its limits.
  cpu: "100m"
  memory: "128Mi"

# A mirror spares the cluster a public registry's outages and rate limits.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: registry-mirror
  annotations:
    kubernetes.io/description: Images of one registry are pulled from its mirror
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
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
  - name: has-a-mirror
    expression: params.data.mirror != ''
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
  - name: images
    expression: >-
      variables.added.map(a, {'path': a.path, 'image': a.container.?image.orValue('')})
      .filter(a, a.image != '' && !a.image.startsWith(params.data.mirror + '/'))
  # As container runtimes read it: the first part is a registry only if it looks like a host.
  - name: withRegistry
    expression: >-
      variables.images.map(a, {'path': a.path, 'image':
        dyn(a.image.matches('^([^/]*[.:][^/]*|localhost)/') ? a.image : 'docker.io/' + a.image)})
  # Docker Hub keeps its official images under library/.
  - name: inFull
    expression: >-
      variables.withRegistry.map(a, {'path': a.path, 'image':
        dyn(a.image.matches('^docker[.]io/[^/]+$') ? a.image.replace('/', '/library/') : a.image)})
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.inFull.filter(a, a.image.startsWith(params.data.registry + '/')).map(a, JSONPatch{
          op: 'replace', path: a.path + '/image', value: params.data.mirror + a.image.substring(size(params.data.registry))
        })
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: registry-mirror
spec:
  policyName: registry-mirror
  paramRef:
    name: registry-mirror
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
  name: registry-mirror
  namespace: celgate-system
data:
  # The registry to replace.
  registry: "docker.io"
  # Required. What replaces it, such as "mirror.example.com/hub", with no slash at the end.
  mirror: ""

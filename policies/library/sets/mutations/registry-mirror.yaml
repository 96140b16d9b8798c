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
      operations: [CREATE, UPDATE]
      resources: [pods, pods/ephemeralcontainers]
  matchConditions:
  - name: has-a-mirror
    expression: params.data.mirror != ''
  variables:
  # The path and name of each image that this request brings. Applying a Pod's manifest again brings its images back.
  - name: places
    expression: >-
      object.spec.containers.transformList(i, c,
        oldObject == null || !oldObject.spec.containers.exists(old, old.name == c.name && old.?image == c.?image),
        ['/spec/containers/' + string(i) + '/image', string(c.?image.orValue(''))]) +
      object.spec.?initContainers.orValue([]).transformList(i, c,
        oldObject == null || !oldObject.spec.?initContainers.orValue([]).exists(old, old.name == c.name && old.?image == c.?image),
        ['/spec/initContainers/' + string(i) + '/image', string(c.?image.orValue(''))]) +
      object.spec.?ephemeralContainers.orValue([]).transformList(i, c,
        oldObject == null || !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name && old.?image == c.?image),
        ['/spec/ephemeralContainers/' + string(i) + '/image', string(c.?image.orValue(''))]) +
      object.spec.?volumes.orValue([]).transformList(i, v,
        has(v.image) && (oldObject == null || !(v in oldObject.spec.?volumes.orValue([]))),
        ['/spec/volumes/' + string(i) + '/image/reference', string(v.image.?reference.orValue(''))])
  - name: images
    expression: variables.places.map(place, place[1])
  # As container runtimes read a name: its first part is a registry only if it looks like a host, and Docker Hub has several.
  - name: host
    expression: "'^([^/]*[.:A-Z][^/]*|localhost)/'"
  - name: dockerHub
    expression: "['', 'docker.io/', 'index.docker.io/', 'registry-1.docker.io/', 'registry.hub.docker.com/']"
  # Docker Hub keeps its official images under library/.
  - name: names
    expression: >-
      variables.images
      .map(image, [image.find(variables.host).lowerAscii().replace(':443/', '/'), image.substring(size(image.find(variables.host)))])
      .map(p, p[0] in variables.dockerHub ? 'docker.io/' + (p[1].contains('/') ? '' : 'library/') + p[1] : p[0] + p[1])
  - name: source
    expression: >-
      [params.data.registry + (params.data.registry.endsWith('/') ? '' : '/')]
      .map(item, [item.find(variables.host).lowerAscii().replace(':443/', '/'), item.substring(size(item.find(variables.host)))])
      .map(p, (p[0] in variables.dockerHub ? 'docker.io/' : p[0]) + p[1])[0]
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.names.transformList(i, name,
          variables.images[i] != '' && name.startsWith(variables.source) &&
          ![name, variables.images[i]].exists(image, image.startsWith(params.data.mirror + '/')),
          JSONPatch{op: 'replace', path: variables.places[i][0], value: params.data.mirror + '/' + name.substring(size(variables.source))})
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

# Images and the list are compared by their full names, so `nginx` is docker.io/library/nginx.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allowed-registries
  annotations:
    kubernetes.io/description: Images come from the listed registries
    celgate.dev/pod-templates: "true"
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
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
  # An update answers only for the images that it brings, so an older Pod can still be debugged.
  - name: kept
    expression: >-
      oldObject == null ? [] :
      (oldObject.spec.containers + oldObject.spec.?initContainers.orValue([]) + oldObject.spec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
      oldObject.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue(''))
  - name: images
    expression: >-
      (variables.containers.map(c, c.?image.orValue('')) +
      object.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue('')))
      .filter(image, !(image in variables.kept))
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
  - name: listed
    expression: params.data.registries.split(',').map(item, item.trim()).filter(item, item != '')
  - name: listedParts
    expression: >-
      variables.listed.map(item, !item.contains('/') && (item + '/').matches(variables.host) ? item + '/' : item)
      .map(item, [item.find(variables.host).lowerAscii().replace(':443/', '/'), item.substring(size(item.find(variables.host)))])
      .map(p, [p[0] in variables.dockerHub ? 'docker.io/' : p[0], p[1]])
  # On Docker Hub, a single word may be a user or an official image.
  - name: roots
    expression: >-
      variables.listedParts.map(p, p[0] + p[1]) +
      variables.listedParts.filter(p, p[0] == 'docker.io/' && p[1] != '' && !p[1].contains('/')).map(p, 'docker.io/library/' + p[1])
  # A root must end where a part of the name does, or example.com would admit example.com.attacker.test.
  - name: prefixes
    expression: >-
      variables.roots.map(root, root.endsWith('/') ? root : root + '/') +
      variables.roots.map(root, root + ':') + variables.roots.map(root, root + '@')
  - name: offenders
    expression: >-
      variables.names.transformList(i, name,
        !(name in variables.roots) && !variables.prefixes.exists(prefix, name.startsWith(prefix)), 'image ' + variables.images[i])
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') + ': use an image from ' +
      variables.listed.map(item, item.endsWith('/') ? item : item + '/').join(' or ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allowed-registries
spec:
  policyName: allowed-registries
  validationActions: [Deny]
  paramRef:
    name: allowed-registries
    namespace: celgate-system
    parameterNotFoundAction: Deny
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: allowed-registries
  namespace: celgate-system
data:
  # Required. Registries, paths within them or repositories, such as "registry.k8s.io, ghcr.io/example, quay.io/example/tool".
  registries: ""

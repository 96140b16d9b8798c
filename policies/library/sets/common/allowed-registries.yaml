# An image is matched as it is written, so `nginx` must be spelt docker.io/library/nginx.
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
  # An update that leaves the spec alone, such as the removal of a finalizer, is not judged.
  - name: spec-is-new
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  - name: containers
    expression: >-
      object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  - name: images
    expression: >-
      variables.containers.map(c, c.?image.orValue('')) +
      object.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue(''))
  # The slash keeps example.com from admitting example.com.attacker.test.
  - name: prefixes
    expression: >-
      params.data.registries.split(',').map(item, item.trim()).filter(item, item != '')
      .map(item, item.endsWith('/') ? item : item + '/')
  - name: offenders
    expression: >-
      variables.images
      .filter(image, !variables.prefixes.exists(prefix, image.startsWith(prefix)))
      .map(image, 'image ' + image)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': use an image from ' + variables.prefixes.join(' or ')"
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
  # Required. Registries or paths within them, such as "registry.k8s.io, ghcr.io/example".
  registries: ""

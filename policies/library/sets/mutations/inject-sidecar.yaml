# The sidecar is an init container that keeps running, so it does not keep a Job from finishing.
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
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{initContainers: [
          Object.spec.initContainers{name: params.data.name, image: params.data.image, restartPolicy: 'Always'}
        ]}}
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

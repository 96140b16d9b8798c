# A container with a limit already has a request: Kubernetes copies the limit. Ephemeral containers cannot have resources.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: default-requests
  annotations:
    kubernetes.io/description: Containers that request no CPU or memory get a default
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  matchConditions:
  # The containers' requests could add up to more than the Pod's own.
  - name: no-pod-resources
    expression: "!has(object.spec.resources)"
  variables:
  # The resources for which the namespace's LimitRange has filled in a default. It will do so for a new container too.
  - name: ranged
    expression: >-
      ['cpu', 'memory'].filter(name,
        object.metadata.?annotations[?'kubernetes.io/limit-ranger'].orValue('').matches('[:;,] ' + name + '[ ,]'))
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{
          containers: object.spec.containers
          .filter(c, !c.?resources.?requests.?cpu.hasValue() && !('cpu' in variables.ranged)).map(c, Object.spec.containers{
            name: c.name, resources: Object.spec.containers.resources{requests: {'cpu': params.data.cpu}}
          }),
          initContainers: object.spec.?initContainers.orValue([])
          .filter(c, !c.?resources.?requests.?cpu.hasValue() && !('cpu' in variables.ranged)).map(c, Object.spec.initContainers{
            name: c.name, resources: Object.spec.initContainers.resources{requests: {'cpu': params.data.cpu}}
          })
        }}
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{
          containers: object.spec.containers
          .filter(c, !c.?resources.?requests.?memory.hasValue() && !('memory' in variables.ranged)).map(c, Object.spec.containers{
            name: c.name, resources: Object.spec.containers.resources{requests: {'memory': params.data.memory}}
          }),
          initContainers: object.spec.?initContainers.orValue([])
          .filter(c, !c.?resources.?requests.?memory.hasValue() && !('memory' in variables.ranged)).map(c, Object.spec.initContainers{
            name: c.name, resources: Object.spec.initContainers.resources{requests: {'memory': params.data.memory}}
          })
        }}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: default-requests
spec:
  policyName: default-requests
  paramRef:
    name: default-requests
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
  name: default-requests
  namespace: celgate-system
data:
  # Quantities.
  cpu: "100m"
  memory: "128Mi"

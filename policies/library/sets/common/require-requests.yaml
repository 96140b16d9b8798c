# The scheduler overfills a node with Pods that request nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-requests
  annotations:
    kubernetes.io/description: Containers request the listed resources
    celgate.dev/pod-templates: "true"
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  variables:
  # Ephemeral containers cannot have resources.
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  # What the Pod sets for itself covers all its containers.
  - name: required
    expression: >-
      params.data.resources.split(',').map(item, item.trim()).filter(item, item != '')
      .filter(name, !(name in object.spec.?resources.?requests.orValue({})))
  - name: offenders
    expression: >-
      variables.containers
      .filter(c, variables.required.exists(name, !(name in c.?resources.?requests.orValue({}))))
      .map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': set resources.requests for ' + variables.required.join(' and ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-requests
spec:
  policyName: require-requests
  validationActions: [Deny]
  paramRef:
    name: require-requests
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
  name: require-requests
  namespace: celgate-system
data:
  # Names of resources, separated by commas.
  resources: "cpu, memory"

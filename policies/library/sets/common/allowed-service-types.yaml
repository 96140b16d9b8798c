# A NodePort opens a port on every node, and an ExternalName can point a proxy anywhere.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allowed-service-types
  annotations:
    kubernetes.io/description: Services have one of the listed types
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [services]
  matchConditions:
  # An update that leaves the type alone, such as the removal of a finalizer, is not judged.
  - name: type-is-new
    expression: oldObject == null || object.spec.?type != oldObject.spec.?type
  variables:
  - name: allowed
    expression: params.data.types.split(',').map(item, item.trim()).filter(item, item != '')
  - name: requested
    expression: object.spec.?type.orValue('ClusterIP')
  validations:
  - expression: variables.requested in variables.allowed
    messageExpression: "'type ' + variables.requested + ': set spec.type to ' + variables.allowed.join(' or ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allowed-service-types
spec:
  policyName: allowed-service-types
  validationActions: [Deny]
  paramRef:
    name: allowed-service-types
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
  name: allowed-service-types
  namespace: celgate-system
data:
  # Any of ClusterIP, NodePort, LoadBalancer and ExternalName, separated by commas.
  types: "ClusterIP, LoadBalancer"

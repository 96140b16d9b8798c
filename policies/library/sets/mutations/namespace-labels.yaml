# A label that the Pod has is kept: changing it could take the Pod out of its workload's selector.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: namespace-labels
  annotations:
    kubernetes.io/description: Pods get the listed labels of their namespace
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  variables:
  - name: wanted
    expression: params.data.labels.split(',').map(item, item.trim()).filter(item, item != '')
  reinvocationPolicy: IfNeeded
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{metadata: Object.metadata{
          labels: namespaceObject.metadata.labels.transformMap(key, value,
            key in variables.wanted && !(key in object.metadata.?labels.orValue({})), value)
        }}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: namespace-labels
spec:
  policyName: namespace-labels
  paramRef:
    name: namespace-labels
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
  name: namespace-labels
  namespace: celgate-system
data:
  # Label keys, separated by commas.
  labels: "team, environment"

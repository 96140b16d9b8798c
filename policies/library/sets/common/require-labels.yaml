# Dashboards, cost reports and NetworkPolicies find Pods by their labels.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-labels
  annotations:
    kubernetes.io/description: Pods have the listed labels
    celgate.dev/pod-templates: "true"
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods]
  matchConditions:
  # An update that leaves the labels alone, such as the removal of a finalizer, is not judged.
  - name: labels-are-new
    expression: oldObject == null || object.metadata.?labels != oldObject.metadata.?labels
  variables:
  - name: required
    expression: params.data.labels.split(',').map(item, item.trim()).filter(item, item != '')
  # An update answers only for the labels that it takes away.
  - name: missing
    expression: >-
      variables.required
      .filter(key, object.metadata.?labels[?key].orValue('') == '')
      .filter(key, oldObject == null || oldObject.metadata.?labels[?key].orValue('') != '')
  validations:
  - expression: size(variables.missing) == 0
    messageExpression: "'the Pod: in metadata.labels, set ' + variables.missing.join(' and ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-labels
spec:
  policyName: require-labels
  validationActions: [Deny]
  paramRef:
    name: require-labels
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
  name: require-labels
  namespace: celgate-system
data:
  # Label keys, separated by commas.
  labels: "app.kubernetes.io/name"

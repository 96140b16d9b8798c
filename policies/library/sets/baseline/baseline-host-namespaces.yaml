# A Pod in one of the node's namespaces can see the traffic, processes or memory of its neighbours.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baseline-host-namespaces
  annotations:
    kubernetes.io/description: No sharing of the node's network, process or IPC namespace
    celgate.dev/pod-templates: "true"
spec:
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
  validations:
  - expression: "!object.spec.?hostNetwork.orValue(false)"
    message: "the Pod: remove spec.hostNetwork"
  - expression: "!object.spec.?hostPID.orValue(false)"
    message: "the Pod: remove spec.hostPID"
  - expression: "!object.spec.?hostIPC.orValue(false)"
    message: "the Pod: remove spec.hostIPC"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baseline-host-namespaces
spec:
  policyName: baseline-host-namespaces
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

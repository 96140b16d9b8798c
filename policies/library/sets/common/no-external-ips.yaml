# A Service can list any address in externalIPs, and so take the cluster's traffic to it (CVE-2020-8554).
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-external-ips
  annotations:
    kubernetes.io/description: Services claim no external IPs
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [services]
  matchConditions:
  # An update that leaves the spec alone, such as the removal of a finalizer, is not judged.
  - name: spec-is-new
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  # Addresses can always be taken away.
  - name: offenders
    expression: >-
      object.spec.?externalIPs.orValue([])
      .filter(address, oldObject == null || !(address in oldObject.spec.?externalIPs.orValue([])))
      .map(address, 'address ' + address)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': remove it from spec.externalIPs, and use a LoadBalancer'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-external-ips
spec:
  policyName: no-external-ips
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

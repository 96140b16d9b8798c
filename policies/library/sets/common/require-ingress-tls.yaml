# A host that spec.tls does not list is served in plain text.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-ingress-tls
  annotations:
    kubernetes.io/description: Every host of an Ingress has TLS
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [networking.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [ingresses]
  matchConditions:
  # An update that leaves the spec alone, such as the removal of a finalizer, is not judged.
  - name: spec-is-new
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  - name: secured
    expression: object.spec.?tls.orValue([]).map(entry, entry.?hosts.orValue([]))
  # As in a certificate, *.example.com stands for one label.
  - name: offenders
    expression: >-
      object.spec.?rules.orValue([]).filter(rule, has(rule.host)).map(rule, rule.host)
      .filter(host, !variables.secured.exists(hosts,
        host in hosts || host.contains('.') && '*' + host.substring(host.indexOf('.')) in hosts))
      .map(host, 'host ' + host)
  validations:
  - expression: size(variables.secured) > 0
    message: "the Ingress: add spec.tls"
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': list it in the hosts of spec.tls'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-ingress-tls
spec:
  policyName: require-ingress-tls
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

# Of two Ingresses with one host, either may get the traffic, so one team could take over another's site.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unique-ingress-hosts
  annotations:
    kubernetes.io/description: No two Ingresses share a host
    celgate.dev/extended-cel: "true"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [networking.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [ingresses]
  variables:
  # An update is judged by the hosts that it brings, so an Ingress that is older than the policy can still change.
  - name: kept
    expression: "oldObject == null ? [] : oldObject.spec.?rules.orValue([]).map(rule, rule.?host.orValue(''))"
  - name: hosts
    expression: >-
      object.spec.?rules.orValue([]).map(rule, rule.?host.orValue('')).filter(host, host != '' && !(host in variables.kept))
  # Another namespace's Ingress is not named, since the user may have no right to see it.
  - name: offenders
    expression: >-
      variables.hosts.map(host, resource.Where('networking.k8s.io/v1', 'ingresses', 'spec.rules.host', host)
        .filter(other, other.metadata.namespace != object.metadata.namespace || other.metadata.name != object.metadata.name)
        .map(other, 'host ' + host + ' belongs to ' +
          (other.metadata.namespace == object.metadata.namespace ? 'Ingress ' + other.metadata.name : 'another namespace')))
      .filter(claims, size(claims) > 0).map(claims, claims[0])
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.distinct().join(', ') + ': use another host, or add your paths to that Ingress'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unique-ingress-hosts
spec:
  policyName: unique-ingress-hosts
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

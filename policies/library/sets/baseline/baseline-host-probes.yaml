# The kubelet sends these requests from the node, where no NetworkPolicy applies.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baseline-host-probes
  annotations:
    kubernetes.io/description: No probes or lifecycle hooks aimed at another host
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
  variables:
  - name: containers
    expression: >-
      object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  - name: offenders
    expression: >-
      variables.containers.filter(c,
        [c.?livenessProbe, c.?readinessProbe, c.?startupProbe].exists(probe,
          probe.?httpGet.?host.orValue('') != '' || probe.?tcpSocket.?host.orValue('') != '') ||
        [c.?lifecycle.?postStart, c.?lifecycle.?preStop].exists(hook,
          hook.?httpGet.?host.orValue('') != '' || hook.?tcpSocket.?host.orValue('') != '')
      ).map(c, 'container ' + c.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: >-
      variables.offenders.join(', ') +
      ': remove host from httpGet and tcpSocket, in probes and lifecycle hooks'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baseline-host-probes
spec:
  policyName: baseline-host-probes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

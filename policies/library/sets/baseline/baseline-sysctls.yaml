# The safe sysctls are those that affect no other Pod on the node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: baseline-sysctls
  annotations:
    kubernetes.io/description: Only safe sysctls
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
  - name: safe
    expression: >-
      ['kernel.shm_rmid_forced',
      'net.ipv4.ip_local_port_range', 'net.ipv4.ip_local_reserved_ports', 'net.ipv4.ip_unprivileged_port_start',
      'net.ipv4.ping_group_range', 'net.ipv4.tcp_fin_timeout', 'net.ipv4.tcp_keepalive_intvl',
      'net.ipv4.tcp_keepalive_probes', 'net.ipv4.tcp_keepalive_time', 'net.ipv4.tcp_notsent_lowat', 'net.ipv4.tcp_rmem',
      'net.ipv4.tcp_slow_start_after_idle', 'net.ipv4.tcp_syncookies', 'net.ipv4.tcp_wmem']
  - name: offenders
    expression: >-
      object.spec.?securityContext.?sysctls.orValue([])
      .filter(s, !(s.name in variables.safe))
      .map(s, 'sysctl ' + s.name)
  validations:
  - expression: size(variables.offenders) == 0
    messageExpression: "variables.offenders.join(', ') + ': remove it from spec.securityContext.sysctls'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: baseline-sysctls
spec:
  policyName: baseline-sysctls
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

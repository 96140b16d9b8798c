# Generated from policies/library/sets by "make manifest".
baseline/baseline-apparmor: |
  # The runtime's AppArmor profile may be replaced by one on the node, but not turned off.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-apparmor
    annotations:
      kubernetes.io/description: AppArmor is not turned off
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
        (!(object.spec.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']) ? ['the Pod'] : []) +
        variables.containers
        .filter(c, !(c.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']))
        .map(c, 'container ' + c.name)
    # The older way to choose a profile. Kubernetes lets no update change these.
    - name: annotations
      expression: >-
        object.metadata.?annotations.orValue({}).filter(key,
          key.startsWith('container.apparmor.security.beta.kubernetes.io/') &&
          !(object.metadata.annotations[key] in ['', 'runtime/default']) &&
          !object.metadata.annotations[key].startsWith('localhost/')
        ).map(key, 'annotation ' + key)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': set securityContext.appArmorProfile.type to RuntimeDefault or Localhost'
    - expression: size(variables.annotations) == 0
      messageExpression: "variables.annotations.join(', ') + ': set it to runtime/default or localhost/PROFILE'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-apparmor
  spec:
    policyName: baseline-apparmor
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-capabilities: |
  # Capabilities such as SYS_ADMIN and NET_RAW reach outside the container.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-capabilities
    annotations:
      kubernetes.io/description: No capabilities beyond the usual ones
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
    - name: allowed
      expression: >-
        ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD',
        'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']
    - name: offenders
      expression: >-
        variables.containers
        .filter(c, c.?securityContext.?capabilities.?add.orValue([]).exists(name, !(name in variables.allowed)))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': in securityContext.capabilities.add, keep only ' + variables.allowed.join(', ')
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-capabilities
  spec:
    policyName: baseline-capabilities
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-host-namespaces: |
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
baseline/baseline-host-path: |
  # A hostPath volume exposes the node's files.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-host-path
    annotations:
      kubernetes.io/description: No hostPath volumes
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
    - name: offenders
      expression: object.spec.?volumes.orValue([]).filter(v, has(v.hostPath)).map(v, 'volume ' + v.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': replace hostPath with an emptyDir or a persistentVolumeClaim'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-host-path
  spec:
    policyName: baseline-host-path
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-host-ports: |
  # A host port takes traffic that was meant for the node.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-host-ports
    annotations:
      kubernetes.io/description: No host ports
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
        variables.containers
        .filter(c, c.?ports.orValue([]).exists(port, port.?hostPort.orValue(0) != 0))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': remove hostPort from ports, and use a Service'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-host-ports
  spec:
    policyName: baseline-host-ports
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-host-probes: |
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
baseline/baseline-host-process: |
  # A HostProcess container has privileged access to a Windows node.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-host-process
    annotations:
      kubernetes.io/description: No Windows HostProcess containers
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
        (object.spec.?securityContext.?windowsOptions.?hostProcess.orValue(false) ? ['the Pod'] : []) +
        variables.containers
        .filter(c, c.?securityContext.?windowsOptions.?hostProcess.orValue(false))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': remove securityContext.windowsOptions.hostProcess'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-host-process
  spec:
    policyName: baseline-host-process
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-privileged: |
  # A privileged container is root on the node.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-privileged
    annotations:
      kubernetes.io/description: No privileged containers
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
        variables.containers
        .filter(c, c.?securityContext.?privileged.orValue(false))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': remove securityContext.privileged'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-privileged
  spec:
    policyName: baseline-privileged
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-proc-mount: |
  # The masks on /proc hide the kernel's settings and memory.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-proc-mount
    annotations:
      kubernetes.io/description: /proc stays masked, except in a user namespace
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
    # Root in a user namespace is not root on the node.
    - name: shares-the-nodes-users
      expression: object.spec.?hostUsers.orValue(true) == true
    variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: offenders
      expression: >-
        variables.containers
        .filter(c, c.?securityContext.?procMount.orValue('Default') != 'Default')
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': remove securityContext.procMount, or set spec.hostUsers to false'
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-proc-mount
  spec:
    policyName: baseline-proc-mount
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-seccomp: |
  # An unconfined container can make every system call.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-seccomp
    annotations:
      kubernetes.io/description: Seccomp is not turned off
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
        (!(object.spec.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']) ? ['the Pod'] : []) +
        variables.containers
        .filter(c, !(c.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': set securityContext.seccompProfile.type to RuntimeDefault or Localhost'
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-seccomp
  spec:
    policyName: baseline-seccomp
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-selinux: |
  # Another SELinux user, role or type can lift the confinement of a container.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: baseline-selinux
    annotations:
      kubernetes.io/description: No SELinux user, role or unusual type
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
    - name: types
      expression: "['container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t']"
    - name: withType
      expression: >-
        (!(object.spec.?securityContext.?seLinuxOptions.?type.orValue('') in [''] + variables.types) ? ['the Pod'] : []) +
        variables.containers
        .filter(c, !(c.?securityContext.?seLinuxOptions.?type.orValue('') in [''] + variables.types))
        .map(c, 'container ' + c.name)
    - name: withUser
      expression: >-
        (object.spec.?securityContext.?seLinuxOptions.?user.orValue('') != '' ? ['the Pod'] : []) +
        variables.containers
        .filter(c, c.?securityContext.?seLinuxOptions.?user.orValue('') != '')
        .map(c, 'container ' + c.name)
    - name: withRole
      expression: >-
        (object.spec.?securityContext.?seLinuxOptions.?role.orValue('') != '' ? ['the Pod'] : []) +
        variables.containers
        .filter(c, c.?securityContext.?seLinuxOptions.?role.orValue('') != '')
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.withType) == 0
      messageExpression: >-
        variables.withType.join(', ') +
        ': remove securityContext.seLinuxOptions.type, or use one of ' + variables.types.join(', ')
    - expression: size(variables.withUser) == 0
      messageExpression: "variables.withUser.join(', ') + ': remove securityContext.seLinuxOptions.user'"
    - expression: size(variables.withRole) == 0
      messageExpression: "variables.withRole.join(', ') + ': remove securityContext.seLinuxOptions.role'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: baseline-selinux
  spec:
    policyName: baseline-selinux
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
baseline/baseline-sysctls: |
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
common/allowed-registries: |
  # Images and the list are compared by their full names, so `nginx` is docker.io/library/nginx.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: allowed-registries
    annotations:
      kubernetes.io/description: Images come from the listed registries
      celgate.dev/pod-templates: "true"
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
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
    # An update answers only for the images that it brings, so an older Pod can still be debugged.
    - name: kept
      expression: >-
        oldObject == null ? [] :
        (oldObject.spec.containers + oldObject.spec.?initContainers.orValue([]) + oldObject.spec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        oldObject.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue(''))
    - name: images
      expression: >-
        (variables.containers.map(c, c.?image.orValue('')) +
        object.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue('')))
        .filter(image, !(image in variables.kept))
    # As container runtimes read a name: its first part is a registry only if it looks like a host, and Docker Hub has several.
    - name: host
      expression: "'^([^/]*[.:A-Z][^/]*|localhost)/'"
    - name: dockerHub
      expression: "['', 'docker.io/', 'index.docker.io/', 'registry-1.docker.io/', 'registry.hub.docker.com/']"
    # Docker Hub keeps its official images under library/.
    - name: names
      expression: >-
        variables.images
        .map(image, [image.find(variables.host).lowerAscii().replace(':443/', '/'), image.substring(size(image.find(variables.host)))])
        .map(p, p[0] in variables.dockerHub ? 'docker.io/' + (p[1].contains('/') ? '' : 'library/') + p[1] : p[0] + p[1])
    - name: listed
      expression: params.data.registries.split(',').map(item, item.trim()).filter(item, item != '')
    - name: listedParts
      expression: >-
        variables.listed.map(item, !item.contains('/') && (item + '/').matches(variables.host) ? item + '/' : item)
        .map(item, [item.find(variables.host).lowerAscii().replace(':443/', '/'), item.substring(size(item.find(variables.host)))])
        .map(p, [p[0] in variables.dockerHub ? 'docker.io/' : p[0], p[1]])
    # On Docker Hub, a single word may be a user or an official image.
    - name: roots
      expression: >-
        variables.listedParts.map(p, p[0] + p[1]) +
        variables.listedParts.filter(p, p[0] == 'docker.io/' && p[1] != '' && !p[1].contains('/')).map(p, 'docker.io/library/' + p[1])
    # A root must end where a part of the name does, or example.com would admit example.com.attacker.test.
    - name: prefixes
      expression: >-
        variables.roots.map(root, root.endsWith('/') ? root : root + '/') +
        variables.roots.map(root, root + ':') + variables.roots.map(root, root + '@')
    - name: offenders
      expression: >-
        variables.names.transformList(i, name,
          !(name in variables.roots) && !variables.prefixes.exists(prefix, name.startsWith(prefix)), 'image ' + variables.images[i])
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') + ': use an image from ' +
        variables.listed.map(item, item.endsWith('/') ? item : item + '/').join(' or ')
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: allowed-registries
  spec:
    policyName: allowed-registries
    validationActions: [Deny]
    paramRef:
      name: allowed-registries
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
    name: allowed-registries
    namespace: celgate-system
  data:
    # Required. Registries, paths within them or repositories, such as "registry.k8s.io, ghcr.io/example, quay.io/example/tool".
    registries: ""
common/allowed-service-types: |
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
common/deletion-protection: |
  # Deleting takes two deliberate steps: remove the label, then delete.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: deletion-protection
    annotations:
      kubernetes.io/description: Objects labelled celgate.dev/protected=true cannot be deleted
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces, persistentvolumes, persistentvolumeclaims, services, configmaps, secrets]
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [deployments, statefulsets, daemonsets]
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [customresourcedefinitions]
    matchConditions:
    # A deletion that has begun must be able to finish.
    - name: not-yet-deleted
      expression: "!has(oldObject.metadata.deletionTimestamp)"
    validations:
    - expression: oldObject.metadata.?labels[?'celgate.dev/protected'].orValue('') != 'true'
      messageExpression: "oldObject.metadata.name + ' is protected: remove its label celgate.dev/protected first'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: deletion-protection
  spec:
    policyName: deletion-protection
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/no-cluster-admin: |
  # cluster-admin may do everything, including removing these policies.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-cluster-admin
    annotations:
      kubernetes.io/description: Nobody new is bound to cluster-admin
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [rolebindings, clusterrolebindings]
    matchConditions:
    # An update that leaves the subjects alone, such as the removal of a finalizer, is not judged.
    - name: subjects-are-new
      expression: oldObject == null || object.?subjects != oldObject.?subjects
    # kube-apiserver restores the built-in bindings when it starts.
    - name: not-from-kubernetes
      expression: request.userInfo.username != 'system:apiserver'
    - name: binds-cluster-admin
      expression: object.roleRef.kind == 'ClusterRole' && object.roleRef.name == 'cluster-admin'
    variables:
    # Subjects can always be taken away.
    - name: added
      expression: object.?subjects.orValue([]).filter(s, oldObject == null || !(s in oldObject.?subjects.orValue([])))
    - name: offenders
      expression: variables.added.map(s, s.kind + ' ' + s.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': bind a narrower role than cluster-admin'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-cluster-admin
  spec:
    policyName: no-cluster-admin
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/no-default-namespace: |
  # What lands in default is usually there by mistake, and has no owner, quota or NetworkPolicy.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-default-namespace
    annotations:
      kubernetes.io/description: No Pods in the namespace default
      celgate.dev/pod-templates: "true"
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    validations:
    - expression: request.namespace != 'default'
      message: "the Pod: use a namespace other than default"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-default-namespace
  spec:
    policyName: no-default-namespace
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/no-external-ips: |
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
common/no-latest-tag: |
  # A moving tag lets two Pods of one workload run different code. No tag means latest.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-latest-tag
    annotations:
      kubernetes.io/description: Images have a digest, or a tag other than latest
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
    # An update answers only for the images that it brings, so an older Pod can still be debugged.
    - name: kept
      expression: >-
        oldObject == null ? [] :
        (oldObject.spec.containers + oldObject.spec.?initContainers.orValue([]) + oldObject.spec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        oldObject.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue(''))
    - name: images
      expression: >-
        (variables.containers.map(c, c.?image.orValue('')) +
        object.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.?reference.orValue('')))
        .filter(image, !(image in variables.kept))
    # A tag or digest follows a colon with no slash after it. Any other colon is a registry's port.
    - name: offenders
      expression: >-
        variables.images
        .filter(image, image.endsWith(':latest') || !image.matches(':[^/]+$'))
        .map(image, 'image ' + image)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': give a digest, or a tag other than latest'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-latest-tag
  spec:
    policyName: no-latest-tag
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/no-public-bindings: |
  # On some hosted clusters, anyone with an account at the provider is in system:authenticated.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-public-bindings
    annotations:
      kubernetes.io/description: No role is bound to everyone, or to anonymous users
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [rolebindings, clusterrolebindings]
    matchConditions:
    # An update that leaves the subjects alone, such as the removal of a finalizer, is not judged.
    - name: subjects-are-new
      expression: oldObject == null || object.?subjects != oldObject.?subjects
    # kube-apiserver restores the built-in bindings when it starts.
    - name: not-from-kubernetes
      expression: request.userInfo.username != 'system:apiserver'
    variables:
    # Subjects can always be taken away.
    - name: added
      expression: object.?subjects.orValue([]).filter(s, oldObject == null || !(s in oldObject.?subjects.orValue([])))
    - name: offenders
      expression: >-
        variables.added
        .filter(s, s.name in ['system:anonymous', 'system:unauthenticated', 'system:authenticated'])
        .map(s, s.kind + ' ' + s.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': bind the users, groups or service accounts that need the role'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-public-bindings
  spec:
    policyName: no-public-bindings
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/no-rbac-wildcards: |
  # A wildcard also grants whatever is added to the cluster later.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-rbac-wildcards
    annotations:
      kubernetes.io/description: Roles name their verbs, groups and resources
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [roles, clusterroles]
    matchConditions:
    # An update that leaves the rules alone, such as the removal of a finalizer, is not judged.
    - name: rules-are-new
      expression: oldObject == null || object.?rules != oldObject.?rules
    # Kubernetes itself restores the built-in roles, and copies rules into aggregated ones.
    - name: not-from-kubernetes
      expression: >-
        !(request.userInfo.username in [
          'system:apiserver', 'system:kube-controller-manager', 'system:serviceaccount:kube-system:clusterrole-aggregation-controller'])
    variables:
    # A role without rules has null here.
    - name: rules
      expression: "has(object.rules) && dyn(object.rules) != null ? object.rules : []"
    - name: offenders
      expression: >-
        variables.rules.transformList(i, rule,
          '*' in rule.verbs || '*' in rule.?apiGroups.orValue([]) || rule.?resources.orValue([]).exists(r, r.startsWith('*')),
          'rules[' + string(i) + ']')
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': replace * with the verbs, apiGroups and resources that are needed'
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-rbac-wildcards
  spec:
    policyName: no-rbac-wildcards
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/no-token-secrets: |
  # Such a token works for whoever finds it, until the Secret is deleted.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-token-secrets
    annotations:
      kubernetes.io/description: No Secrets with service account tokens that never expire
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [secrets]
    validations:
    - expression: object.?type.orValue('') != 'kubernetes.io/service-account-token'
      message: "type kubernetes.io/service-account-token: use a projected volume, or kubectl create token"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-token-secrets
  spec:
    policyName: no-token-secrets
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/read-only-root-filesystem: |
  # An intruder cannot replace the programs of a read-only container.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: read-only-root-filesystem
    annotations:
      kubernetes.io/description: Containers cannot write to their own image
      celgate.dev/pod-templates: "true"
      celgate.dev/lint-ignore: missed-containers
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
    matchConditions:
    # An update is not judged if it changes only metadata, or where and for how long the Pod runs.
    - name: spec-is-new
      expression: >-
        oldObject == null || [object.spec, oldObject.spec].exists(spec, spec.exists(field,
          !(field in ['activeDeadlineSeconds', 'affinity', 'nodeSelector', 'schedulingGates', 'terminationGracePeriodSeconds', 'tolerations']) &&
          object.spec[?field] != oldObject.spec[?field]))
    # A Windows Pod cannot set these fields.
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
    variables:
    # Ephemeral containers are left out: no profile of `kubectl debug` sets this field.
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
    - name: offenders
      expression: >-
        variables.containers
        .filter(c, !c.?securityContext.?readOnlyRootFilesystem.orValue(false))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': set securityContext.readOnlyRootFilesystem to true, and write to a volume'
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: read-only-root-filesystem
  spec:
    policyName: read-only-root-filesystem
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
common/require-ingress-tls: |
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
common/require-labels: |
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
common/require-limits: |
  # A container with no memory limit can starve its neighbours. A CPU limit throttles, so it is not asked for by default.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: require-limits
    annotations:
      kubernetes.io/description: Containers have limits for the listed resources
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
        .filter(name, !(name in object.spec.?resources.?limits.orValue({})))
    - name: offenders
      expression: >-
        variables.containers
        .filter(c, variables.required.exists(name, !(name in c.?resources.?limits.orValue({}))))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': set resources.limits for ' + variables.required.join(' and ')"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: require-limits
  spec:
    policyName: require-limits
    validationActions: [Deny]
    paramRef:
      name: require-limits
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
    name: require-limits
    namespace: celgate-system
  data:
    # Names of resources, separated by commas.
    resources: "memory"
common/require-probes: |
  # Without a readiness probe, a container gets traffic before it can serve it.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: require-probes
    annotations:
      kubernetes.io/description: Long-running containers have the listed probes
      celgate.dev/pod-templates: "true"
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    matchConditions:
    # A Job's Pod has nothing to be ready for.
    - name: keeps-running
      expression: object.spec.?restartPolicy.orValue('Always') == 'Always'
    variables:
    - name: required
      expression: params.data.probes.split(',').map(item, item.trim()).filter(item, item != '')
    # Init and ephemeral containers do not serve, and most cannot have probes.
    - name: offenders
      expression: >-
        object.spec.containers.filter(c, !variables.required.all(probe, {
          'readinessProbe': has(c.readinessProbe), 'livenessProbe': has(c.livenessProbe), 'startupProbe': has(c.startupProbe)
        }[probe])).map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': set ' + variables.required.join(' and ')"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: require-probes
  spec:
    policyName: require-probes
    validationActions: [Deny]
    paramRef:
      name: require-probes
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
    name: require-probes
    namespace: celgate-system
  data:
    # Any of readinessProbe, livenessProbe and startupProbe, separated by commas.
    probes: "readinessProbe"
common/require-requests: |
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
lookups/no-duplicate-autoscaler: |
  # Two autoscalers for one workload undo each other's work.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: no-duplicate-autoscaler
    annotations:
      kubernetes.io/description: A workload has at most one HorizontalPodAutoscaler
      celgate.dev/extended-cel: "true"
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [autoscaling]
        apiVersions: [v2]
        operations: [CREATE, UPDATE]
        resources: [horizontalpodautoscalers]
    matchConditions:
    - name: target-is-new
      expression: oldObject == null || object.spec.scaleTargetRef != oldObject.spec.scaleTargetRef
    variables:
    - name: target
      expression: object.spec.scaleTargetRef
    - name: rivals
      expression: >-
        resource.List('autoscaling/v2', 'horizontalpodautoscalers', object.metadata.namespace).items
        .filter(other, other.metadata.name != object.metadata.name &&
          other.spec.scaleTargetRef.kind == variables.target.kind && other.spec.scaleTargetRef.name == variables.target.name)
        .map(other, other.metadata.name)
    validations:
    - expression: size(variables.rivals) == 0
      messageExpression: "variables.target.kind + ' ' + variables.target.name + ' already has the autoscaler ' + variables.rivals[0] + ': change that one'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: no-duplicate-autoscaler
  spec:
    policyName: no-duplicate-autoscaler
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
lookups/require-disruption-budget: |
  # Without a budget, draining nodes can stop every replica at once.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: require-disruption-budget
    annotations:
      kubernetes.io/description: Workloads with several replicas have a PodDisruptionBudget
      celgate.dev/extended-cel: "true"
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets]
    matchConditions:
    # A workload that had several replicas before can still change.
    - name: newly-replicated
      expression: object.spec.replicas > 1 && (oldObject == null || oldObject.spec.replicas <= 1)
    variables:
    - name: labels
      expression: object.spec.template.?metadata.?labels.orValue({})
    # A budget with no selector selects no Pod, and one with an empty selector all of them.
    - name: selectors
      expression: >-
        resource.List('policy/v1', 'poddisruptionbudgets', object.metadata.namespace).items
        .filter(budget, has(budget.spec.selector)).map(budget, budget.spec.selector)
    validations:
    - expression: >-
        variables.selectors.exists(selector,
          selector.?matchLabels.orValue({}).all(key, wanted, variables.labels[?key] == optional.of(wanted)) &&
          selector.?matchExpressions.orValue([]).all(term,
            (term.operator in ['In', 'Exists']) ==
            (term.key in variables.labels && (term.operator in ['Exists', 'DoesNotExist'] || variables.labels[term.key] in term.?values.orValue([])))))
      message: "the workload has several replicas: first create a PodDisruptionBudget that selects its Pods"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: require-disruption-budget
  spec:
    policyName: require-disruption-budget
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
lookups/require-network-policy: |
  # A Pod that no NetworkPolicy selects takes traffic from anywhere.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: require-network-policy
    annotations:
      kubernetes.io/description: Pods run only in namespaces that have a NetworkPolicy
      celgate.dev/extended-cel: "true"
      celgate.dev/pod-templates: "true"
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    validations:
    - expression: size(resource.List('networking.k8s.io/v1', 'networkpolicies', object.metadata.namespace).items) > 0
      messageExpression: "'namespace ' + object.metadata.namespace + ': first create a NetworkPolicy in it'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: require-network-policy
  spec:
    policyName: require-network-policy
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
lookups/unique-ingress-hosts: |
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
mutations/default-requests: |
  # A container with a limit already has a request: Kubernetes copies the limit. Ephemeral containers cannot have resources.
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata:
    name: default-requests
    annotations:
      kubernetes.io/description: Containers that request no CPU or memory get a default
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    matchConditions:
    # The containers' requests could add up to more than the Pod's own.
    - name: no-pod-resources
      expression: "!has(object.spec.resources)"
    variables:
    # The resources for which the namespace's LimitRange has filled in a default. It will do so for a new container too.
    - name: ranged
      expression: >-
        ['cpu', 'memory'].filter(name,
          object.metadata.?annotations[?'kubernetes.io/limit-ranger'].orValue('').matches('[:;,] ' + name + '[ ,]'))
    reinvocationPolicy: IfNeeded
    mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{
            containers: object.spec.containers
            .filter(c, !c.?resources.?requests.?cpu.hasValue() && !('cpu' in variables.ranged)).map(c, Object.spec.containers{
              name: c.name, resources: Object.spec.containers.resources{requests: {'cpu': params.data.cpu}}
            }),
            initContainers: object.spec.?initContainers.orValue([])
            .filter(c, !c.?resources.?requests.?cpu.hasValue() && !('cpu' in variables.ranged)).map(c, Object.spec.initContainers{
              name: c.name, resources: Object.spec.initContainers.resources{requests: {'cpu': params.data.cpu}}
            })
          }}
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{
            containers: object.spec.containers
            .filter(c, !c.?resources.?requests.?memory.hasValue() && !('memory' in variables.ranged)).map(c, Object.spec.containers{
              name: c.name, resources: Object.spec.containers.resources{requests: {'memory': params.data.memory}}
            }),
            initContainers: object.spec.?initContainers.orValue([])
            .filter(c, !c.?resources.?requests.?memory.hasValue() && !('memory' in variables.ranged)).map(c, Object.spec.initContainers{
              name: c.name, resources: Object.spec.initContainers.resources{requests: {'memory': params.data.memory}}
            })
          }}
  ---
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: default-requests
  spec:
    policyName: default-requests
    paramRef:
      name: default-requests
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
    name: default-requests
    namespace: celgate-system
  data:
    # Quantities.
    cpu: "100m"
    memory: "128Mi"
mutations/inject-sidecar: |
  # The sidecar is an init container that keeps running, so it does not keep a Job from finishing. It starts before the others.
  # It is as locked down as the Pod's first container, and has the same requests and limits set, so it passes where that one does.
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata:
    name: inject-sidecar
    annotations:
      kubernetes.io/description: Pods labelled celgate.dev/sidecar=true get a sidecar
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints:
      objectSelector:
        matchLabels: {celgate.dev/sidecar: "true"}
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    matchConditions:
    - name: has-an-image
      expression: params.data.image != ''
    - name: name-is-free
      expression: "!(object.spec.containers + object.spec.?initContainers.orValue([])).exists(c, c.name == params.data.name)"
    variables:
    - name: model
      expression: object.spec.containers[0]
    - name: securityContext
      expression: >-
        {
          'allowPrivilegeEscalation': dyn(false), 'readOnlyRootFilesystem': dyn(true), 'runAsNonRoot': dyn(true),
          'capabilities': dyn({'drop': ['ALL']}), 'seccompProfile': dyn({'type': 'RuntimeDefault'})
        }.transformMap(field, value,
          field == 'capabilities' ? 'ALL' in variables.model.?securityContext.?capabilities.?drop.orValue([]) :
          field == 'seccompProfile' ? variables.model.?securityContext.?seccompProfile.hasValue() :
          variables.model.?securityContext[?field] == optional.of(value),
          value)
    # The resources for which the namespace's LimitRange has filled in a default. It will do so for a new container too.
    - name: ranged
      expression: >-
        ['cpu', 'memory'].filter(name,
          object.metadata.?annotations[?'kubernetes.io/limit-ranger'].orValue('').matches('[:;,] ' + name + '[ ,]'))
    # No more than the first container's limit, which any LimitRange has let through. A Pod's own resources cover the sidecar.
    - name: sizes
      expression: >-
        {'cpu': params.data.?cpu.orValue('100m'), 'memory': params.data.?memory.orValue('128Mi')}
        .transformMap(name, size, !has(object.spec.resources) && !(name in variables.ranged),
          quantity(variables.model.?resources.?limits[?name].orValue(size)).isLessThan(quantity(size)) ? variables.model.resources.limits[name] : size)
    - name: sidecar
      expression: >-
        {
          'name': dyn(params.data.name), 'image': dyn(params.data.image), 'restartPolicy': dyn('Always'),
          ?'securityContext': optional.ofNonZeroValue(dyn(variables.securityContext)),
          'resources': dyn({
            'requests': variables.sizes.transformMap(name, size, name in variables.model.?resources.?requests.orValue({}), size),
            'limits': variables.sizes.transformMap(name, size, name in variables.model.?resources.?limits.orValue({}), size)
          })
        }
    reinvocationPolicy: IfNeeded
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.spec.initContainers) ?
          [JSONPatch{op: 'add', path: '/spec/initContainers/0', value: variables.sidecar}] :
          [JSONPatch{op: 'add', path: '/spec/initContainers', value: [variables.sidecar]}]
  ---
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: inject-sidecar
  spec:
    policyName: inject-sidecar
    paramRef:
      name: inject-sidecar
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
    name: inject-sidecar
    namespace: celgate-system
  data:
    # The container's name.
    name: "sidecar"
    # Required.
    image: ""
    # Quantities: its requests, and its limits.
    cpu: "100m"
    memory: "128Mi"
mutations/namespace-labels: |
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
mutations/registry-mirror: |
  # A mirror spares the cluster a public registry's outages and rate limits.
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata:
    name: registry-mirror
    annotations:
      kubernetes.io/description: Images of one registry are pulled from its mirror
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
    matchConditions:
    - name: has-a-mirror
      expression: params.data.mirror != ''
    variables:
    # The path and name of each image that this request brings. Applying a Pod's manifest again brings its images back.
    - name: places
      expression: >-
        object.spec.containers.transformList(i, c,
          oldObject == null || !oldObject.spec.containers.exists(old, old.name == c.name && old.?image == c.?image),
          ['/spec/containers/' + string(i) + '/image', string(c.?image.orValue(''))]) +
        object.spec.?initContainers.orValue([]).transformList(i, c,
          oldObject == null || !oldObject.spec.?initContainers.orValue([]).exists(old, old.name == c.name && old.?image == c.?image),
          ['/spec/initContainers/' + string(i) + '/image', string(c.?image.orValue(''))]) +
        object.spec.?ephemeralContainers.orValue([]).transformList(i, c,
          oldObject == null || !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name && old.?image == c.?image),
          ['/spec/ephemeralContainers/' + string(i) + '/image', string(c.?image.orValue(''))]) +
        object.spec.?volumes.orValue([]).transformList(i, v,
          has(v.image) && (oldObject == null || !(v in oldObject.spec.?volumes.orValue([]))),
          ['/spec/volumes/' + string(i) + '/image/reference', string(v.image.?reference.orValue(''))])
    - name: images
      expression: variables.places.map(place, place[1])
    # As container runtimes read a name: its first part is a registry only if it looks like a host, and Docker Hub has several.
    - name: host
      expression: "'^([^/]*[.:A-Z][^/]*|localhost)/'"
    - name: dockerHub
      expression: "['', 'docker.io/', 'index.docker.io/', 'registry-1.docker.io/', 'registry.hub.docker.com/']"
    # Docker Hub keeps its official images under library/.
    - name: names
      expression: >-
        variables.images
        .map(image, [image.find(variables.host).lowerAscii().replace(':443/', '/'), image.substring(size(image.find(variables.host)))])
        .map(p, p[0] in variables.dockerHub ? 'docker.io/' + (p[1].contains('/') ? '' : 'library/') + p[1] : p[0] + p[1])
    - name: source
      expression: >-
        [params.data.registry + (params.data.registry.endsWith('/') ? '' : '/')]
        .map(item, [item.find(variables.host).lowerAscii().replace(':443/', '/'), item.substring(size(item.find(variables.host)))])
        .map(p, (p[0] in variables.dockerHub ? 'docker.io/' : p[0]) + p[1])[0]
    reinvocationPolicy: IfNeeded
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.names.transformList(i, name,
            variables.images[i] != '' && name.startsWith(variables.source) &&
            ![name, variables.images[i]].exists(image, image.startsWith(params.data.mirror + '/')),
            JSONPatch{op: 'replace', path: variables.places[i][0], value: params.data.mirror + '/' + name.substring(size(variables.source))})
  ---
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: registry-mirror
  spec:
    policyName: registry-mirror
    paramRef:
      name: registry-mirror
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
    name: registry-mirror
    namespace: celgate-system
  data:
    # The registry to replace.
    registry: "docker.io"
    # Required. What replaces it, such as "mirror.example.com/hub", with no slash at the end.
    mirror: ""
mutations/secure-defaults: |
  # A value that the Pod sets is kept. An image that needs root then fails to start, until its Pod says so.
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata:
    name: secure-defaults
    annotations:
      kubernetes.io/description: Unset security fields get the values that the restricted standard asks for
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods/ephemeralcontainers]
    matchConditions:
    # A Windows Pod cannot set these fields.
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
    variables:
    # The containers that this request adds, each with its path. Those that exist already must not change.
    - name: added
      expression: >-
        request.operation == 'CREATE' ?
        object.spec.containers.transformList(i, c, {'path': dyn('/spec/containers/' + string(i)), 'container': dyn(c)}) +
        object.spec.?initContainers.orValue([]).transformList(i, c, {'path': dyn('/spec/initContainers/' + string(i)), 'container': dyn(c)}) :
        object.spec.?ephemeralContainers.orValue([]).transformList(i, c,
          !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name),
          {'path': dyn('/spec/ephemeralContainers/' + string(i)), 'container': dyn(c)})
    # Kubernetes refuses a privileged container that forbids escalation.
    - name: unprivileged
      expression: >-
        variables.added.filter(a,
          !a.container.?securityContext.?privileged.orValue(false) &&
          !a.container.?securityContext.?capabilities.?add.orValue([]).exists(name, name.endsWith('SYS_ADMIN')))
    reinvocationPolicy: IfNeeded
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.added.filter(a, !has(a.container.securityContext))
          .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext', value: {}})
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.added
          .filter(a, !has(a.container.securityContext.seccompProfile) && !object.spec.?securityContext.?seccompProfile.hasValue())
          .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/seccompProfile', value: {'type': 'RuntimeDefault'}})
    # With user 0, runAsNonRoot would only keep the container from starting.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.added
          .filter(a, !has(a.container.securityContext.runAsNonRoot) && !object.spec.?securityContext.?runAsNonRoot.hasValue())
          .filter(a, a.container.securityContext.?runAsUser.or(object.spec.?securityContext.?runAsUser).orValue(1) != 0)
          .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/runAsNonRoot', value: true})
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.unprivileged.filter(a, !has(a.container.securityContext.allowPrivilegeEscalation))
          .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/allowPrivilegeEscalation', value: false})
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.unprivileged.filter(a, !has(a.container.securityContext.capabilities))
          .map(a, JSONPatch{op: 'add', path: a.path + '/securityContext/capabilities', value: {'drop': ['ALL']}})
  ---
  apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: secure-defaults
  spec:
    policyName: secure-defaults
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-capabilities: |
  # An ordinary program needs no capability, except to listen on a low port.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-capabilities
    annotations:
      kubernetes.io/description: Containers drop all capabilities, and add back only NET_BIND_SERVICE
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
    # A Windows Pod cannot set these fields.
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
    variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: keeping
      expression: >-
        variables.containers
        .filter(c, !('ALL' in c.?securityContext.?capabilities.?drop.orValue([])))
        .map(c, 'container ' + c.name)
    - name: adding
      expression: >-
        variables.containers
        .filter(c, c.?securityContext.?capabilities.?add.orValue([]).exists(name, name != 'NET_BIND_SERVICE'))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.keeping) == 0
      messageExpression: "variables.keeping.join(', ') + ': set securityContext.capabilities.drop to [ALL]'"
    - expression: size(variables.adding) == 0
      messageExpression: "variables.adding.join(', ') + ': in securityContext.capabilities.add, keep only NET_BIND_SERVICE'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-capabilities
  spec:
    policyName: restricted-capabilities
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-privilege-escalation: |
  # Unless it is forbidden, a setuid program can make a process root.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-privilege-escalation
    annotations:
      kubernetes.io/description: Containers forbid privilege escalation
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
    # A Windows Pod cannot set these fields.
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
    variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: offenders
      expression: >-
        variables.containers
        .filter(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': set securityContext.allowPrivilegeEscalation to false'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-privilege-escalation
  spec:
    policyName: restricted-privilege-escalation
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-proc-mount: |
  # The masks on /proc hide the kernel's settings and memory.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-proc-mount
    annotations:
      kubernetes.io/description: /proc stays masked, even in a user namespace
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
        variables.containers
        .filter(c, c.?securityContext.?procMount.orValue('Default') != 'Default')
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': remove securityContext.procMount'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-proc-mount
  spec:
    policyName: restricted-proc-mount
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-run-as-non-root: |
  # With runAsNonRoot the kubelet refuses an image whose user is root. A container inherits it from the Pod.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-run-as-non-root
    annotations:
      kubernetes.io/description: Containers must run as a user other than root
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
    # Root in a user namespace is not root on the node.
    - name: shares-the-nodes-users
      expression: object.spec.?hostUsers.orValue(true) == true
    variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: inherited
      expression: object.spec.?securityContext.?runAsNonRoot.orValue(false)
    - name: offenders
      expression: >-
        (object.spec.?securityContext.?runAsNonRoot.orValue(true) ? [] : ['the Pod']) +
        variables.containers
        .filter(c, !c.?securityContext.?runAsNonRoot.orValue(variables.inherited))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': set securityContext.runAsNonRoot to true'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-run-as-non-root
  spec:
    policyName: restricted-run-as-non-root
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-run-as-user: |
  # A process that escapes a container as user 0 is root on the node.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-run-as-user
    annotations:
      kubernetes.io/description: runAsUser is not 0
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
    # Root in a user namespace is not root on the node.
    - name: shares-the-nodes-users
      expression: object.spec.?hostUsers.orValue(true) == true
    variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: offenders
      expression: >-
        (object.spec.?securityContext.?runAsUser.orValue(1) == 0 ? ['the Pod'] : []) +
        variables.containers
        .filter(c, c.?securityContext.?runAsUser.orValue(1) == 0)
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: "variables.offenders.join(', ') + ': set securityContext.runAsUser to a user other than 0'"
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-run-as-user
  spec:
    policyName: restricted-run-as-user
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-seccomp: |
  # A container with no profile is unconfined. It inherits the profile of the Pod.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-seccomp
    annotations:
      kubernetes.io/description: Containers have a seccomp profile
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
    # A Windows Pod cannot set these fields.
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
    variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: confined
      expression: "['RuntimeDefault', 'Localhost']"
    - name: inherited
      expression: object.spec.?securityContext.?seccompProfile.?type.orValue('')
    - name: offenders
      expression: >-
        (object.spec.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in variables.confined ? [] : ['the Pod']) +
        variables.containers
        .filter(c, !(c.?securityContext.?seccompProfile.?type.orValue(variables.inherited) in variables.confined))
        .map(c, 'container ' + c.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': set securityContext.seccompProfile.type to RuntimeDefault or Localhost'
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-seccomp
  spec:
    policyName: restricted-seccomp
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
restricted/restricted-volume-types: |
  # Other volume types let a Pod name any disk or server that the node can reach.
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: restricted-volume-types
    annotations:
      kubernetes.io/description: Only volumes that Kubernetes or a CSI driver provides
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
    - name: offenders
      expression: >-
        object.spec.?volumes.orValue([]).filter(v, !(
          has(v.configMap) || has(v.csi) || has(v.downwardAPI) || has(v.emptyDir) || has(v.ephemeral) ||
          has(v.image) || has(v.persistentVolumeClaim) || has(v.projected) || has(v.secret)
        )).map(v, 'volume ' + v.name)
    validations:
    - expression: size(variables.offenders) == 0
      messageExpression: >-
        variables.offenders.join(', ') +
        ': use configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected or secret'
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: restricted-volume-types
  spec:
    policyName: restricted-volume-types
    validationActions: [Deny]
    matchResources:
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}

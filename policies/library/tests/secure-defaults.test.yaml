apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: secure-defaults}
policies: ../sets/mutations/secure-defaults.yaml
base:
  object: objects/bare-pod.yaml
cases:
- name: a bare Pod
  expect: patched
  changes:
    spec:
      containers:
        - name: app
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
- name: a Pod that sets everything
  object: objects/pod.yaml
  expect: allowed
- name: an init container
  object: objects/pod.yaml
  patch: {spec: {initContainers: [{name: setup, securityContext: null}]}}
  expect: patched
  changes:
    spec:
      initContainers:
        - name: setup
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
- name: a privileged container that runs as root
  patch: {spec: {containers: [{name: app, securityContext: {privileged: true, runAsUser: 0}}]}}
  expect: patched
  changes:
    spec:
      containers:
        - name: app
          securityContext:
            seccompProfile:
              type: RuntimeDefault
- name: only the new ephemeral container
  subresource: ephemeralcontainers
  oldPatch: {spec: {ephemeralContainers: [{name: first, image: "busybox:1.37"}]}}
  patch: {spec: {ephemeralContainers: [{name: first, image: "busybox:1.37"}, {name: second, image: "busybox:1.37"}]}}
  expect: patched
  changes:
    spec:
      ephemeralContainers:
        - name: second
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
- name: a Windows Pod
  patch: {spec: {os: {name: windows}}}
  expect: unmatched

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: restricted-capabilities}
policies: ../sets/restricted/restricted-capabilities.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {drop: [NET_RAW]}}}]}}
  expect: denied
  message: "container app: set securityContext.capabilities.drop to [ALL]"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {capabilities: {drop: [NET_RAW]}}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {capabilities: {drop: [NET_RAW]}}}]}}
  expect: denied
  message: container debug
- name: adding another
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {add: [CHOWN]}}}]}}
  expect: denied
  message: "container app: in securityContext.capabilities.add, keep only NET_BIND_SERVICE"
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: container app
- name: a Windows Pod
  object: objects/bare-pod.yaml
  patch: {spec: {os: {name: windows}}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {capabilities: {drop: [NET_RAW]}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {drop: [NET_RAW]}}}]}}
  expect: unmatched

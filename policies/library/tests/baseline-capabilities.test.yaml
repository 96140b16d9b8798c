apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-capabilities}
policies: ../sets/baseline/baseline-capabilities.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {add: [CHOWN]}}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {add: [CHOWN, NET_RAW]}}}]}}
  expect: denied
  message: "container app: in securityContext.capabilities.add, keep only AUDIT_WRITE, CHOWN"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {capabilities: {add: [CHOWN, NET_RAW]}}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {capabilities: {add: [CHOWN, NET_RAW]}}}]}}
  expect: denied
  message: container debug
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {capabilities: {add: [CHOWN, NET_RAW]}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {capabilities: {add: [CHOWN, NET_RAW]}}}]}}
  expect: unmatched

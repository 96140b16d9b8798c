apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: restricted-run-as-non-root}
policies: ../sets/restricted/restricted-run-as-non-root.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {runAsNonRoot: false}}]}}
  expect: denied
  message: "container app: set securityContext.runAsNonRoot to true"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {runAsNonRoot: false}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {runAsNonRoot: false}}]}}
  expect: denied
  message: container debug
- name: the Pod
  patch: {spec: {securityContext: {runAsNonRoot: false}}}
  expect: denied
  message: the Pod
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: container app
- name: in a user namespace
  patch: {spec: {hostUsers: false, containers: [{name: app, securityContext: {runAsNonRoot: false}}]}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {runAsNonRoot: false}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {runAsNonRoot: false}}]}}
  expect: unmatched

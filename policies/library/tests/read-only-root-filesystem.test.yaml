apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: read-only-root-filesystem}
policies: ../sets/common/read-only-root-filesystem.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {readOnlyRootFilesystem: false}}]}}
  expect: denied
  message: "container app: set securityContext.readOnlyRootFilesystem to true"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {readOnlyRootFilesystem: false}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {readOnlyRootFilesystem: false}}]}}
  expect: unmatched
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: container app
- name: a Windows Pod
  object: objects/bare-pod.yaml
  patch: {spec: {os: {name: windows}}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {readOnlyRootFilesystem: false}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {readOnlyRootFilesystem: false}}]}}
  expect: unmatched

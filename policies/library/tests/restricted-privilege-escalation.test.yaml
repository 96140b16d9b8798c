apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: restricted-privilege-escalation}
policies: ../sets/restricted/restricted-privilege-escalation.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {allowPrivilegeEscalation: true}}]}}
  expect: denied
  message: "container app: set securityContext.allowPrivilegeEscalation to false"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {allowPrivilegeEscalation: true}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {allowPrivilegeEscalation: true}}]}}
  expect: denied
  message: container debug
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: container app
- name: a Windows Pod
  object: objects/bare-pod.yaml
  patch: {spec: {os: {name: windows}}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {allowPrivilegeEscalation: true}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {allowPrivilegeEscalation: true}}]}}
  expect: unmatched

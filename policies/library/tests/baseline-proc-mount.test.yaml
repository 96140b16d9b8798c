apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-proc-mount}
policies: ../sets/baseline/baseline-proc-mount.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {procMount: Default}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {procMount: Unmasked}}]}}
  expect: denied
  message: "container app: remove securityContext.procMount"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {procMount: Unmasked}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {procMount: Unmasked}}]}}
  expect: denied
  message: container debug
- name: in a user namespace
  patch: {spec: {hostUsers: false, containers: [{name: app, securityContext: {procMount: Unmasked}}]}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {procMount: Unmasked}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {procMount: Unmasked}}]}}
  expect: unmatched

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: restricted-run-as-user}
policies: ../sets/restricted/restricted-run-as-user.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {runAsUser: 1000}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {runAsUser: 0}}]}}
  expect: denied
  message: "container app: set securityContext.runAsUser to a user other than 0"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {runAsUser: 0}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {runAsUser: 0}}]}}
  expect: denied
  message: container debug
- name: the Pod
  patch: {spec: {securityContext: {runAsUser: 0}}}
  expect: denied
  message: the Pod
- name: in a user namespace
  patch: {spec: {hostUsers: false, containers: [{name: app, securityContext: {runAsUser: 0}}]}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {runAsUser: 0}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {runAsUser: 0}}]}}
  expect: unmatched

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-seccomp}
policies: ../sets/baseline/baseline-seccomp.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {seccompProfile: {type: Localhost, localhostProfile: own}}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {seccompProfile: {type: Unconfined}}}]}}
  expect: denied
  message: "container app: set securityContext.seccompProfile.type to RuntimeDefault or Localhost"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {seccompProfile: {type: Unconfined}}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {seccompProfile: {type: Unconfined}}}]}}
  expect: denied
  message: container debug
- name: the Pod
  patch: {spec: {securityContext: {seccompProfile: {type: Unconfined}}}}
  expect: denied
  message: the Pod
- name: no profile
  object: objects/bare-pod.yaml
  expect: allowed
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {seccompProfile: {type: Unconfined}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {seccompProfile: {type: Unconfined}}}]}}
  expect: unmatched

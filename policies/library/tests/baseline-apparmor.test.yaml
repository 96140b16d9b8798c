apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-apparmor}
policies: ../sets/baseline/baseline-apparmor.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {appArmorProfile: {type: RuntimeDefault}}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {appArmorProfile: {type: Unconfined}}}]}}
  expect: denied
  message: "container app: set securityContext.appArmorProfile.type to RuntimeDefault or Localhost"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {appArmorProfile: {type: Unconfined}}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {appArmorProfile: {type: Unconfined}}}]}}
  expect: denied
  message: container debug
- name: the Pod
  patch: {spec: {securityContext: {appArmorProfile: {type: Unconfined}}}}
  expect: denied
  message: the Pod
- name: an annotation that names a node's profile
  patch: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: localhost/own}}}
  expect: allowed
- name: an annotation that turns it off
  patch: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}}
  expect: denied
  message: "annotation container.apparmor.security.beta.kubernetes.io/app: set it to runtime/default"
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {appArmorProfile: {type: Unconfined}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {appArmorProfile: {type: Unconfined}}}]}}
  expect: unmatched

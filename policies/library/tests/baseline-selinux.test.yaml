apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-selinux}
policies: ../sets/baseline/baseline-selinux.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: container_t}}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: spc_t}}}]}}
  expect: denied
  message: "container app: remove securityContext.seLinuxOptions.type, or use one of container_t"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {seLinuxOptions: {type: spc_t}}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {seLinuxOptions: {type: spc_t}}}]}}
  expect: denied
  message: container debug
- name: the Pod
  patch: {spec: {securityContext: {seLinuxOptions: {type: spc_t}}}}
  expect: denied
  message: the Pod
- name: a user
  patch: {spec: {containers: [{name: app, securityContext: {seLinuxOptions: {user: system_u}}}]}}
  expect: denied
  message: "container app: remove securityContext.seLinuxOptions.user"
- name: a role
  patch: {spec: {securityContext: {seLinuxOptions: {role: system_r}}}}
  expect: denied
  message: "the Pod: remove securityContext.seLinuxOptions.role"
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: spc_t}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: spc_t}}}]}}
  expect: unmatched

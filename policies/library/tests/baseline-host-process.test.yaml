apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-host-process}
policies: ../sets/baseline/baseline-host-process.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {windowsOptions: {hostProcess: false}}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {windowsOptions: {hostProcess: true}}}]}}
  expect: denied
  message: "container app: remove securityContext.windowsOptions.hostProcess"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {windowsOptions: {hostProcess: true}}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {windowsOptions: {hostProcess: true}}}]}}
  expect: denied
  message: container debug
- name: the Pod
  patch: {spec: {securityContext: {windowsOptions: {hostProcess: true}}}}
  expect: denied
  message: the Pod
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {windowsOptions: {hostProcess: true}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {windowsOptions: {hostProcess: true}}}]}}
  expect: unmatched

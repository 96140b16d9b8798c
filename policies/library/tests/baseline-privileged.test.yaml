apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-privileged}
policies: ../sets/baseline/baseline-privileged.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: an allowed value
  patch: {spec: {containers: [{name: app, securityContext: {privileged: false}}]}}
  expect: allowed
- name: a container
  patch: {spec: {containers: [{name: app, securityContext: {privileged: true}}]}}
  expect: denied
  message: "container app: remove securityContext.privileged"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, securityContext: {privileged: true}}]}}
  expect: denied
  message: container setup
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37", securityContext: {privileged: true}}]}}
  expect: denied
  message: container debug
- name: a new image for an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {privileged: true}}]}}
  patch: {spec: {containers: [{name: app, securityContext: {privileged: true}, image: "other:2"}]}}
  expect: denied
  message: container app
- name: in kube-system
  patch: {metadata: {namespace: kube-system}, spec: {containers: [{name: app, securityContext: {privileged: true}}]}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, securityContext: {privileged: true}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, securityContext: {privileged: true}}]}}
  expect: unmatched
- name: releasing an offender to the scheduler
  oldPatch: {spec: {schedulingGates: [{name: example.com/queue}], containers: [{name: app, securityContext: {privileged: true, allowPrivilegeEscalation: null}}]}}
  patch: {spec: {nodeSelector: {pool: a}, tolerations: [{operator: Exists}], containers: [{name: app, securityContext: {privileged: true, allowPrivilegeEscalation: null}}]}}
  expect: unmatched
- name: giving an offender another image
  oldPatch: {spec: {containers: [{name: app, securityContext: {privileged: true, allowPrivilegeEscalation: null}}]}}
  patch: {spec: {containers: [{name: app, image: "other:1", securityContext: {privileged: true, allowPrivilegeEscalation: null}}]}}
  expect: denied

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-limits}
policies: ../sets/common/require-limits.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: "container app: set resources.limits for memory"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, resources: {limits: null}}]}}
  expect: denied
  message: container setup
- name: the Pod's own limit
  object: objects/bare-pod.yaml
  patch: {spec: {resources: {limits: {memory: 1Gi}}}}
  expect: allowed
- name: the site's list
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: require-limits, namespace: celgate-system}, data: {resources: "cpu, memory"}}
  expect: denied
  message: for cpu and memory
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, resources: null}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, resources: null}]}}
  expect: unmatched

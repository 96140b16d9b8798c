apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-requests}
policies: ../sets/common/require-requests.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: "container app: set resources.requests for cpu and memory"
- name: an init container
  patch: {spec: {initContainers: [{name: setup, resources: {requests: {cpu: null}}}]}}
  expect: denied
  message: container setup
- name: the Pod's own requests
  object: objects/bare-pod.yaml
  patch: {spec: {resources: {requests: {cpu: 1, memory: 1Gi}}}}
  expect: allowed
- name: the site's list
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: require-requests, namespace: celgate-system}, data: {resources: ephemeral-storage}}
  expect: denied
  message: for ephemeral-storage
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, resources: null}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, resources: null}]}}
  expect: unmatched

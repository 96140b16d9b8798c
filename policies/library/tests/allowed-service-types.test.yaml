apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: allowed-service-types}
policies: ../sets/common/allowed-service-types.yaml
base:
  object: objects/service.yaml
cases:
- name: the default type
  expect: allowed
- name: NodePort
  patch: {spec: {type: NodePort}}
  expect: denied
  message: "type NodePort: set spec.type to ClusterIP or LoadBalancer"
- name: an update
  operation: UPDATE
  patch: {spec: {type: NodePort}}
  expect: denied
  message: type NodePort
- name: the site's list
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: allowed-service-types, namespace: celgate-system}, data: {types: NodePort}}
  patch: {spec: {type: NodePort}}
  expect: allowed
- name: removing a finalizer from an offender
  oldPatch: {spec: {type: NodePort}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {type: NodePort}}
  expect: unmatched

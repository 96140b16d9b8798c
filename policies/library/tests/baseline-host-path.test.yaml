apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-host-path}
policies: ../sets/baseline/baseline-host-path.yaml
base:
  object: objects/pod.yaml
cases:
- name: an emptyDir
  patch: {spec: {volumes: [{name: tmp, emptyDir: {}}]}}
  expect: allowed
- name: a hostPath
  patch: {spec: {volumes: [{name: root, hostPath: {path: /}}]}}
  expect: denied
  message: "volume root: replace hostPath"
- name: removing a finalizer from an offender
  oldPatch: {spec: {volumes: [{name: root, hostPath: {path: /}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {volumes: [{name: root, hostPath: {path: /}}]}}
  expect: unmatched

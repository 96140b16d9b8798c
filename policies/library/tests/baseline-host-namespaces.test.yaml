apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-host-namespaces}
policies: ../sets/baseline/baseline-host-namespaces.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: hostNetwork
  patch: {spec: {hostNetwork: true}}
  expect: denied
  message: remove spec.hostNetwork
- name: hostPID
  patch: {spec: {hostPID: true}}
  expect: denied
  message: remove spec.hostPID
- name: hostIPC
  patch: {spec: {hostIPC: true}}
  expect: denied
  message: remove spec.hostIPC
- name: removing a finalizer from an offender
  oldPatch: {spec: {hostPID: true}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {hostPID: true}}
  expect: unmatched

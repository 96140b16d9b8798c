apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: restricted-volume-types}
policies: ../sets/restricted/restricted-volume-types.yaml
base:
  object: objects/pod.yaml
cases:
- name: an emptyDir
  patch: {spec: {volumes: [{name: tmp, emptyDir: {}}]}}
  expect: allowed
- name: NFS
  patch: {spec: {volumes: [{name: share, nfs: {server: nas, path: /}}]}}
  expect: denied
  message: "volume share: use configMap"
- name: removing a finalizer from an offender
  oldPatch: {spec: {volumes: [{name: share, nfs: {server: nas, path: /}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {volumes: [{name: share, nfs: {server: nas, path: /}}]}}
  expect: unmatched

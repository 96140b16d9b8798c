apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-default-namespace}
policies: ../sets/common/no-default-namespace.yaml
base:
  object: objects/pod.yaml
cases:
- name: another namespace
  expect: allowed
- name: default
  patch: {metadata: {namespace: default}}
  expect: denied
  message: use a namespace other than default

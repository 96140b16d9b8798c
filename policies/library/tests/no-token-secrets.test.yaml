apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-token-secrets}
policies: ../sets/common/no-token-secrets.yaml
base:
  object: objects/secret.yaml
cases:
- name: an ordinary Secret
  expect: allowed
- name: a token
  patch: {type: kubernetes.io/service-account-token}
  expect: denied
  message: use a projected volume
- name: removing a finalizer from an offender
  oldPatch: {type: kubernetes.io/service-account-token, metadata: {finalizers: [example.com/hold]}}
  patch: {type: kubernetes.io/service-account-token}
  expect: unmatched

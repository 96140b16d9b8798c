apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: deletion-protection}
policies: ../sets/common/deletion-protection.yaml
base:
  object: objects/secret.yaml
  operation: DELETE
cases:
- name: no label
  expect: allowed
- name: protected
  patch: {metadata: {labels: {celgate.dev/protected: "true"}}}
  expect: denied
  message: "key is protected: remove its label celgate.dev/protected first"
- name: a Namespace
  object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  patch: {metadata: {labels: {celgate.dev/protected: "true"}}}
  expect: denied
  message: shop is protected
- name: a deletion that has begun
  patch: {metadata: {labels: {celgate.dev/protected: "true"}, deletionTimestamp: "2026-01-01T00:00:00Z"}}
  expect: unmatched

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: namespace-labels}
policies: ../sets/mutations/namespace-labels.yaml
base:
  object: objects/bare-pod.yaml
  namespace: {name: shop, labels: {team: checkout, environment: live, other: x}}
cases:
- name: only the listed labels
  expect: patched
  changes:
    metadata:
      labels:
        environment: live
        team: checkout
- name: the Pod's own value stays
  patch: {metadata: {labels: {team: search}}}
  expect: patched
  changes:
    metadata:
      labels:
        environment: live
- name: a namespace without them
  namespace: {name: shop}
  expect: allowed

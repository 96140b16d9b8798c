apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-labels}
policies: ../sets/common/require-labels.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: in metadata.labels, set app.kubernetes.io/name
- name: an empty value
  patch: {metadata: {labels: {app.kubernetes.io/name: ""}}}
  expect: denied
  message: set app.kubernetes.io/name
- name: taking the label away
  operation: UPDATE
  patch: {metadata: {labels: null}}
  expect: denied
  message: set app.kubernetes.io/name
- name: labelling an offender
  object: objects/bare-pod.yaml
  operation: UPDATE
  patch: {metadata: {labels: {tier: web}}}
  expect: allowed
- name: the site's list
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: require-labels, namespace: celgate-system}, data: {labels: "team, tier"}}
  expect: denied
  message: set team and tier
- name: removing a finalizer from an offender
  object: objects/bare-pod.yaml
  oldPatch: {metadata: {finalizers: [example.com/hold]}}
  expect: unmatched

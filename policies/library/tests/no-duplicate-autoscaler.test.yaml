apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-duplicate-autoscaler}
policies: ../sets/lookups/no-duplicate-autoscaler.yaml
base:
  object: &first
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: first}
    spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  objects: *first
cases:
- name: the only one
  expect: allowed
- name: a second one
  patch: {metadata: {name: second}}
  expect: denied
  message: Deployment web already has the autoscaler first
- name: one for another kind of that name
  patch: {metadata: {name: second}, spec: {scaleTargetRef: {kind: StatefulSet}}}
  expect: allowed
- name: an update that keeps its target
  operation: UPDATE
  patch: {spec: {maxReplicas: 4}}
  expect: unmatched

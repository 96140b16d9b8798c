apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-disruption-budget}
policies: ../sets/lookups/require-disruption-budget.yaml
base:
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "web:1"}]}
cases:
- name: no budget
  expect: denied
  message: first create a PodDisruptionBudget
- name: one replica
  patch: {spec: {replicas: 1}}
  expect: unmatched
- name: a budget with its labels
  objects: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {matchLabels: {app: web}}}}
  expect: allowed
- name: a budget with expressions
  objects:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: a}
    spec:
      selector:
        matchExpressions:
        - {key: app, operator: In, values: [web]}
        - {key: app, operator: Exists}
        - {key: tier, operator: NotIn, values: [db]}
        - {key: tier, operator: DoesNotExist}
  expect: allowed
- name: budgets for other Pods
  objects:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {matchLabels: {app: db}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: c}, spec: {maxUnavailable: 1}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: d, namespace: other}, spec: {selector: {}}}
  expect: denied
- name: gaining a second replica
  oldPatch: {spec: {replicas: 1}}
  expect: denied
- name: gaining a third
  operation: UPDATE
  patch: {spec: {replicas: 3}}
  expect: unmatched

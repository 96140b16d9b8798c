apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-host-probes}
policies: ../sets/baseline/baseline-host-probes.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: a probe
  patch: {spec: {containers: [{name: app, readinessProbe: {httpGet: {host: db.example.com}}}]}}
  expect: denied
  message: "container app: remove host"
- name: a hook
  patch: {spec: {containers: [{name: app, lifecycle: {preStop: {httpGet: {host: db.example.com, port: 80}}}}]}}
  expect: denied
  message: container app
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, readinessProbe: {httpGet: {host: db.example.com}}}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, readinessProbe: {httpGet: {host: db.example.com}}}]}}
  expect: unmatched

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-host-ports}
policies: ../sets/baseline/baseline-host-ports.yaml
base:
  object: objects/pod.yaml
cases:
- name: a container port
  patch: {spec: {containers: [{name: app, ports: [{containerPort: 80}]}]}}
  expect: allowed
- name: a host port
  patch: {spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]}}
  expect: denied
  message: "container app: remove hostPort"
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]}}
  expect: unmatched

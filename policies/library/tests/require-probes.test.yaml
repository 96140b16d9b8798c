apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-probes}
policies: ../sets/common/require-probes.yaml
base:
  object: objects/pod.yaml
cases:
- name: the usual Pod
  expect: allowed
- name: not set
  object: objects/bare-pod.yaml
  expect: denied
  message: "container app: set readinessProbe"
- name: a Job's Pod
  object: objects/bare-pod.yaml
  patch: {spec: {restartPolicy: Never}}
  expect: unmatched
- name: the site's list
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: require-probes, namespace: celgate-system}, data: {probes: "readinessProbe, livenessProbe"}}
  expect: denied
  message: set readinessProbe and livenessProbe
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, readinessProbe: null}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, readinessProbe: null}]}}
  expect: unmatched

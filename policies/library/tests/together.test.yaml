apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: whole-library}
policies: ../sets
base:
  namespace: {name: shop}
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: allowed-registries, namespace: celgate-system}, data: {registries: registry.example.com}}
  objects: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: shop}, spec: {podSelector: {}}}
cases:
- name: a careful Pod passes, unchanged
  object: objects/pod.yaml
  expect: allowed
---
apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: workloads}
policies: [../sets/baseline, ../sets/restricted, ../sets/mutations/secure-defaults.yaml]
base:
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - {name: app, image: "nginx:1.29"}
cases:
- name: secure defaults make a bare template restricted
  expect: allowed
- name: a template is judged as its Pod
  patch: {spec: {template: {spec: {hostPID: true}}}}
  expect: denied
  by: baseline-host-namespaces
  message: "in the Pod template: the Pod: remove spec.hostPID"

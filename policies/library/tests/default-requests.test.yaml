apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: default-requests}
policies: ../sets/mutations/default-requests.yaml
base:
  object: objects/bare-pod.yaml
cases:
- name: a bare Pod
  expect: patched
  changes:
    spec:
      containers:
        - name: app
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
- name: a Pod that has requests
  object: objects/pod.yaml
  expect: allowed
- name: a limit is the request
  patch: {spec: {containers: [{name: app, resources: {limits: {memory: 32Mi}}}]}}
  expect: patched
  changes:
    spec:
      containers:
        - name: app
          resources:
            requests:
              cpu: 100m
- name: an init container
  object: objects/pod.yaml
  patch: {spec: {initContainers: [{name: setup, resources: null}]}}
  expect: patched
  changes:
    spec:
      initContainers:
        - name: setup
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
- name: the site's values
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: default-requests, namespace: celgate-system}, data: {cpu: "0.5", memory: 1Gi}}
  expect: patched
  changes:
    spec:
      containers:
        - name: app
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
- name: the Pod's own resources
  patch: {spec: {resources: {requests: {cpu: 10m}}}}
  expect: unmatched

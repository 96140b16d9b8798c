apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: allowed-registries}
policies: ../sets/common/allowed-registries.yaml
base:
  object: objects/pod.yaml
  params: {apiVersion: v1, kind: ConfigMap, metadata: {name: allowed-registries, namespace: celgate-system}, data: {registries: "registry.example.com, ghcr.io/example/"}}
cases:
- name: a listed registry
  expect: allowed
- name: a listed path
  patch: {spec: {containers: [{name: app, image: "ghcr.io/example/app:1"}]}}
  expect: allowed
- name: another registry
  patch: {spec: {containers: [{name: app, image: "nginx:1.29"}]}}
  expect: denied
  message: "image nginx:1.29: use an image from registry.example.com/ or ghcr.io/example/"
- name: a host that only starts alike
  patch: {spec: {containers: [{name: app, image: "registry.example.com.other.test/app:1"}]}}
  expect: denied
  message: image registry.example.com.other.test/app:1
- name: a path that only starts alike
  patch: {spec: {containers: [{name: app, image: "ghcr.io/example-two/app:1"}]}}
  expect: denied
  message: image ghcr.io/example-two/app:1
- name: an init container
  patch: {spec: {initContainers: [{name: setup, image: busybox}]}}
  expect: denied
  message: image busybox
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox:1.37"}]}}
  expect: denied
  message: image busybox:1.37
- name: an image volume
  patch: {spec: {volumes: [{name: model, image: {reference: "other.test/model"}}]}}
  expect: denied
  message: image other.test/model
- name: an empty list admits nothing
  params: []
  expect: denied
  message: image registry.example.com/app:1.0
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, image: "nginx:1.29"}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, image: "nginx:1.29"}]}}
  expect: unmatched
- name: debugging an offender
  subresource: ephemeralcontainers
  oldPatch: {spec: {containers: [{name: app, image: "nginx:1.29"}]}}
  patch: {spec: {containers: [{name: app, image: "nginx:1.29"}], ephemeralContainers: [{name: debug, image: "registry.example.com/tools:1"}]}}
  expect: allowed

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-latest-tag}
policies: ../sets/common/no-latest-tag.yaml
base:
  object: objects/pod.yaml
cases:
- name: a tag
  expect: allowed
- name: a digest
  patch: {spec: {containers: [{name: app, image: "nginx:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}]}}
  expect: allowed
- name: latest
  patch: {spec: {containers: [{name: app, image: "nginx:latest"}]}}
  expect: denied
  message: "image nginx:latest: give a digest, or a tag other than latest"
- name: no tag
  patch: {spec: {initContainers: [{name: setup, image: busybox}]}}
  expect: denied
  message: image busybox
- name: a port is no tag
  patch: {spec: {containers: [{name: app, image: "localhost:5000/app"}]}}
  expect: denied
  message: image localhost:5000/app
- name: an ephemeral container
  subresource: ephemeralcontainers
  patch: {spec: {ephemeralContainers: [{name: debug, image: "busybox"}]}}
  expect: denied
  message: image busybox
- name: an image volume
  patch: {spec: {volumes: [{name: model, image: {reference: "other.test/model"}}]}}
  expect: denied
  message: image other.test/model
- name: removing a finalizer from an offender
  oldPatch: {spec: {containers: [{name: app, image: "nginx"}]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {containers: [{name: app, image: "nginx"}]}}
  expect: unmatched

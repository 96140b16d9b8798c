apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: unique-ingress-hosts}
policies: ../sets/lookups/unique-ingress-hosts.yaml
base:
  object: &shop
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: shop}
    spec: {rules: [{host: shop.example.com}]}
  objects:
  - *shop
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: blog}, spec: {rules: [{}, {host: blog.example.com}]}}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, namespace: other}, spec: {rules: [{host: other.example.com}]}}
cases:
- name: its own host
  expect: allowed
- name: no host
  patch: {spec: {rules: [{}]}}
  expect: allowed
- name: a neighbour's host
  patch: {spec: {rules: [{host: blog.example.com}]}}
  expect: denied
  message: host blog.example.com belongs to Ingress blog
- name: an update to the host of a namesake elsewhere
  operation: UPDATE
  patch: {spec: {rules: [{host: other.example.com}]}}
  expect: denied
  message: host other.example.com belongs to another namespace
- name: an update that keeps a shared host
  oldPatch: {spec: {rules: [{host: blog.example.com}]}}
  patch: {spec: {rules: [{host: blog.example.com}, {host: new.example.com}]}}
  expect: allowed

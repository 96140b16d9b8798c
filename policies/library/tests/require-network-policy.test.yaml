apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-network-policy}
policies: ../sets/lookups/require-network-policy.yaml
base:
  object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: "web:1"}]}}
cases:
- name: one in the namespace
  objects: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {podSelector: {}}}
  expect: allowed
- name: one elsewhere
  objects: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a, namespace: other}, spec: {podSelector: {}}}
  expect: denied
  message: "namespace default: first create a NetworkPolicy"

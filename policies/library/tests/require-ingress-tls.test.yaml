apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: require-ingress-tls}
policies: ../sets/common/require-ingress-tls.yaml
base:
  object: objects/ingress.yaml
cases:
- name: a listed host
  expect: allowed
- name: a wildcard
  patch: {spec: {tls: [{hosts: ["*.example.com"]}]}}
  expect: allowed
- name: no TLS
  patch: {spec: {tls: null, rules: [{}]}}
  expect: denied
  message: add spec.tls
- name: another host
  patch: {spec: {rules: [{host: intranet}]}}
  expect: denied
  message: "host intranet: list it in the hosts of spec.tls"
- name: a wildcard stands for one label
  patch: {spec: {tls: [{hosts: ["*.example.com"]}], rules: [{host: a.b.example.com}]}}
  expect: denied
  message: host a.b.example.com
- name: removing a finalizer from an offender
  oldPatch: {spec: {tls: null}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {tls: null}}
  expect: unmatched

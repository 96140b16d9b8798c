apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-external-ips}
policies: ../sets/common/no-external-ips.yaml
base:
  object: objects/service.yaml
cases:
- name: none
  expect: allowed
- name: an address
  patch: {spec: {externalIPs: [192.0.2.1]}}
  expect: denied
  message: "address 192.0.2.1: remove it from spec.externalIPs"
- name: adding one
  oldPatch: {spec: {externalIPs: [192.0.2.1]}}
  patch: {spec: {externalIPs: [192.0.2.1, 192.0.2.2]}}
  expect: denied
  message: "address 192.0.2.2: remove"
- name: removing one
  oldPatch: {spec: {externalIPs: [192.0.2.1, 192.0.2.2]}}
  patch: {spec: {externalIPs: [192.0.2.1]}}
  expect: allowed
- name: removing a finalizer from an offender
  oldPatch: {spec: {externalIPs: [192.0.2.1]}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {externalIPs: [192.0.2.1]}}
  expect: unmatched

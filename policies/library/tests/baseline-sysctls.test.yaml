apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: baseline-sysctls}
policies: ../sets/baseline/baseline-sysctls.yaml
base:
  object: objects/pod.yaml
cases:
- name: a safe one
  patch: {spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]}}}
  expect: allowed
- name: an unsafe one
  patch: {spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}]}}}
  expect: denied
  message: "sysctl kernel.msgmax: remove it"
- name: removing a finalizer from an offender
  oldPatch: {spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}]}}, metadata: {finalizers: [example.com/hold]}}
  patch: {spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}]}}}
  expect: unmatched

apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-rbac-wildcards}
policies: ../sets/common/no-rbac-wildcards.yaml
base:
  object: objects/role.yaml
cases:
- name: named rights
  expect: allowed
- name: no rules
  patch: {rules: null}
  expect: allowed
- name: a URL pattern
  patch: {rules: [{nonResourceURLs: ["/healthz/*"], verbs: [get]}]}
  expect: allowed
- name: any verb
  patch: {rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]}
  expect: denied
  message: "rules[0]: replace *"
- name: any group
  patch: {rules: [{apiGroups: ["*"], resources: [pods], verbs: [get]}]}
  expect: denied
  message: rules[0]
- name: a subresource of anything
  patch: [{op: add, path: /rules/-, value: {apiGroups: [apps], resources: ["*/scale"], verbs: [get]}}]
  expect: denied
  message: rules[1]
- name: a Role
  patch: {kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]}
  expect: denied
  message: rules[0]
- name: an update
  operation: UPDATE
  patch: {rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]}
  expect: denied
  message: rules[0]
- name: filling an empty role
  oldPatch: {rules: null}
  patch: {rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]}
  expect: denied
  message: rules[0]
- name: a built-in role
  user: system:apiserver
  patch: {rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}], metadata: {finalizers: [example.com/hold]}}
  patch: {rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]}
  expect: unmatched

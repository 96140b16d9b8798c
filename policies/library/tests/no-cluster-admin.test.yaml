apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-cluster-admin}
policies: ../sets/common/no-cluster-admin.yaml
base:
  object: objects/binding.yaml
cases:
- name: another role
  expect: unmatched
- name: cluster-admin
  patch: {roleRef: {name: cluster-admin}}
  expect: denied
  message: "Group team: bind a narrower role"
- name: in one namespace
  patch: {kind: RoleBinding, roleRef: {name: cluster-admin}}
  expect: denied
  message: Group team
- name: adding a subject
  oldPatch: {roleRef: {name: cluster-admin}}
  patch: {roleRef: {name: cluster-admin}, subjects: [{kind: Group, name: team}, {kind: User, name: eve}]}
  expect: denied
  message: "User eve: bind"
- name: removing a subject
  oldPatch: {roleRef: {name: cluster-admin}, subjects: [{kind: Group, name: team}, {kind: User, name: eve}]}
  patch: {roleRef: {name: cluster-admin}}
  expect: allowed
- name: a built-in binding
  user: system:apiserver
  patch: {roleRef: {name: cluster-admin}}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {roleRef: {name: cluster-admin}, metadata: {finalizers: [example.com/hold]}}
  patch: {roleRef: {name: cluster-admin}}
  expect: unmatched

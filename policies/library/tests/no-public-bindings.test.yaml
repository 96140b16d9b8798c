apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: no-public-bindings}
policies: ../sets/common/no-public-bindings.yaml
base:
  object: objects/binding.yaml
cases:
- name: a team
  expect: allowed
- name: nobody
  patch: {subjects: null}
  expect: allowed
- name: everyone
  patch: {subjects: [{kind: Group, name: "system:authenticated"}]}
  expect: denied
  message: "Group system:authenticated: bind the users"
- name: strangers
  patch: {subjects: [{kind: Group, name: "system:unauthenticated"}]}
  expect: denied
  message: Group system:unauthenticated
- name: an update
  operation: UPDATE
  patch: {subjects: [{kind: User, name: "system:anonymous"}]}
  expect: denied
  message: User system:anonymous
- name: a built-in binding
  user: system:apiserver
  patch: {subjects: [{kind: Group, name: "system:authenticated"}]}
  expect: unmatched
- name: removing a finalizer from an offender
  oldPatch: {subjects: [{kind: Group, name: "system:authenticated"}], metadata: {finalizers: [example.com/hold]}}
  patch: {subjects: [{kind: Group, name: "system:authenticated"}]}
  expect: unmatched

# Each hook takes the folders to read as its args: a policy is checked with its binding, which may be in another file.
- id: celcheck
  name: celcheck
  description: Check and lint Kubernetes admission policies
  entry: celcheck
  args: [policies]
  language: golang
  files: \.(ya?ml|json)$
  pass_filenames: false
- id: celcheck-test
  name: celcheck test
  description: Run the tests of Kubernetes admission policies
  entry: celcheck test
  args: [policies]
  language: golang
  files: \.(ya?ml|json)$
  pass_filenames: false

apiVersion: example.com/v1
kind: Widget
metadata: {name: empty}
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: untidy
  labels: {}
  typo: true
typo: true
spec:
  size: null
  note: null
  owner: null
  typo: true
  free: {anything: [null, {a: null}]}
  embedded: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, typo: true}, data: {a: b}}
  weights: {a: null, b: 2}
  parts: [{name: a, typo: true}, null]
status: {ready: true}

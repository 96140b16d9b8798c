apiVersion: v1
kind: Pod
metadata:
  name: patched
  namespace: default
spec:
  containers:
  - name: web
    image: nginx:1.29

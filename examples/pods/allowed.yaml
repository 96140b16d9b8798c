apiVersion: v1
kind: Pod
metadata:
  name: allowed
  namespace: default
spec:
  securityContext:
    seccompProfile:
      type: RuntimeDefault
  containers:
  - name: web
    image: nginx:1.29

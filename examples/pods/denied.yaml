apiVersion: v1
kind: Pod
metadata:
  name: denied
  namespace: default
spec:
  hostNetwork: true
  securityContext:
    seccompProfile:
      type: RuntimeDefault
  containers:
  - name: web
    image: nginx:latest

# Passes every policy of the library.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  labels: {app.kubernetes.io/name: web}
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  initContainers:
  - name: setup
    image: registry.example.com/setup:1.0
    resources: &resources
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 64Mi}
    securityContext: &securityContext
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
  containers:
  - name: app
    image: registry.example.com/app:1.0
    resources: *resources
    securityContext: *securityContext
    readinessProbe:
      httpGet: {port: 8080}

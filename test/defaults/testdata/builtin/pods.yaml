apiVersion: v1
kind: Pod
metadata: {name: images}
spec:
  containers:
  - {name: bare, image: nginx}
  - {name: latest, image: 'nginx:latest'}
  - {name: tagged, image: 'nginx:1'}
  - {name: port, image: 'registry.example:5000/nginx'}
  - {name: digest, image: 'nginx@sha256:abababababababababababababababababababababababababababababababab'}
  - {name: both, image: 'nginx:latest@sha256:abababababababababababababababababababababababababababababababab'}
  - {name: short-digest, image: 'nginx:latest@sha256:ab'}
  - {name: invalid, image: Nginx}
  - {name: chosen, image: nginx, imagePullPolicy: Never}
  volumes:
  - {name: none}
---
apiVersion: v1
kind: Pod
metadata:
  name: untidy
  labels: {empty: null}
  annotations: {pod.beta.kubernetes.io/init-containers: '[]'}
  colour: red
spec:
  serviceAccount: old
  terminationGracePeriodSeconds: -5
  hostNetwork: true
  hostPID: false
  nodeSelector: {}
  tolerations: []
  dnsPolicy: ''
  affinity: null
  Hostname: wrong-case
  initContainers:
  - name: init
    image: 'app:1'
    ports: [{containerPort: 81}]
    resources: {limits: {cpu: 1}}
  containers:
  - name: app
    image: 'app:1'
    typo: {nested: true}
    args: [a, null]
    ports: [{containerPort: 80}, {containerPort: 53, hostPort: 53, protocol: UDP}]
    securityContext: {privileged: false, runAsUser: 0}
    resources:
      limits: {cpu: 0.5, memory: 1024Mi, ephemeral-storage: 1e9}
      requests: {cpu: 100u}
    livenessProbe: {httpGet: {port: http}, timeoutSeconds: 0}
    readinessProbe: {grpc: {port: 80}, periodSeconds: 2}
status: {phase: Running, podIP: 10.1.0.1, podIPs: [{ip: 10.1.0.2}]}
---
apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  serviceAccount: old
  serviceAccountName: new
  enableServiceLinks: false
  schedulingGates: [{name: example.com/wait}]
  containers:
  - {name: app, image: 'app:1', resources: {limits: {cpu: 1000m, memory: 1Gi}}}
status: {podIPs: [{ip: 10.1.0.2}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-level-resources}
spec:
  resources: {limits: {cpu: 4, memory: 4Gi}}
  initContainers:
  - {name: sidecar, image: 'app:1', restartPolicy: Always, resources: {requests: {cpu: 200m}}}
  - {name: init, image: 'app:1', resources: {requests: {cpu: 1}}}
  containers:
  - {name: a, image: 'app:1', resources: {limits: {cpu: 300m, hugepages-2Mi: 4Mi}}}
  - {name: b, image: 'app:1', resources: {limits: {cpu: 300m, hugepages-2Mi: 2Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-level-requests}
spec:
  resources: {requests: {cpu: 1}}
  containers: [{name: app, image: 'app:1'}]
---
apiVersion: v1
kind: Pod
metadata:
  name: app-armor
  annotations:
    container.apparmor.security.beta.kubernetes.io/free: unconfined
    container.apparmor.security.beta.kubernetes.io/same: runtime/default
    container.apparmor.security.beta.kubernetes.io/local: localhost/strict
spec:
  securityContext: {appArmorProfile: {type: RuntimeDefault}}
  initContainers: [{name: free, image: 'app:1'}]
  containers: [{name: same, image: 'app:1'}, {name: local, image: 'app:1'}, {name: plain, image: 'app:1'}]
---
apiVersion: v1
kind: Pod
metadata:
  name: label-keys
  labels: {app: shop, tenant: a}
spec:
  containers: [{name: app, image: 'app:1'}]
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {}, matchLabelKeys: [app, absent], mismatchLabelKeys: [tenant]}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        podAffinityTerm:
          topologyKey: zone
          labelSelector: {matchExpressions: [{key: tier, operator: Exists}]}
          matchLabelKeys: [app]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: not-a-pod}
template:
  spec:
    hostNetwork: true
    serviceAccount: old
    containers:
    - {name: app, image: app, ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}}

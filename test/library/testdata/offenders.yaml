# Valid objects that between them break the validating policies. There are several Pods, since a response's warnings are capped.
apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: default, finalizers: [example.com/hold]}
spec:
  containers:
  - {name: app, image: other.test/app}
---
apiVersion: v1
kind: Pod
metadata:
  name: on-the-host
  namespace: shop
  labels: {app.kubernetes.io/name: web}
  finalizers: [example.com/hold]
spec:
  hostNetwork: true
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: root, hostPath: {path: /}}]
  containers:
  - name: app
    image: registry.example.com/app:1
    ports: [{containerPort: 80}]
    readinessProbe: {tcpSocket: {host: db.example.com, port: 80}}
    resources: {limits: {cpu: 1, memory: 1Gi}}
    securityContext: {privileged: true, windowsOptions: {hostProcess: true}, capabilities: {add: [NET_RAW]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: unconfined
  namespace: shop
  labels: {app.kubernetes.io/name: web}
  annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}
  finalizers: [example.com/hold]
spec:
  securityContext:
    runAsUser: 0
    seccompProfile: {type: Unconfined}
    seLinuxOptions: {type: spc_t, user: system_u, role: system_r}
    sysctls: [{name: kernel.msgmax, value: "1"}]
  containers:
  - name: app
    image: registry.example.com/app:1
    readinessProbe: {tcpSocket: {port: 80}}
    resources: {limits: {cpu: 1, memory: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: unmasked, namespace: shop, finalizers: [example.com/hold]}
spec:
  hostUsers: false
  containers:
  - {name: app, image: "registry.example.com/app:1", securityContext: {procMount: Unmasked}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: everything, finalizers: [example.com/hold]}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: everyone, namespace: shop, finalizers: [example.com/hold]}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: "system:authenticated"}]
---
apiVersion: v1
kind: Service
metadata: {name: open, namespace: shop, finalizers: [example.com/hold]}
spec: {type: NodePort, externalIPs: [192.0.2.1], ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: plain, namespace: shop, finalizers: [example.com/hold]}
spec: {rules: [{host: shop.example.com}]}
---
apiVersion: v1
kind: Secret
metadata:
  name: token
  namespace: shop
  labels: {celgate.dev/protected: "true"}
  annotations: {kubernetes.io/service-account.name: default}
  finalizers: [example.com/hold]
type: kubernetes.io/service-account-token

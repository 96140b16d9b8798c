# One of each workload that makes a Pod at once, and what the server's plugins fill its Pod in from.
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits:
  - {type: Container, default: {memory: 64Mi, cpu: 500m}, defaultRequest: {cpu: 10m}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: puller}
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tokenless}
automountServiceAccountToken: false
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: patient}
value: 7
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {memory: 1Mi}}
scheduling: {nodeSelector: {sandbox: "yes"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: deployment}
spec:
  selector: {matchLabels: {app: deployment}}
  template:
    metadata: {labels: {app: deployment}, annotations: {a: b}}
    spec:
      serviceAccountName: puller
      priorityClassName: patient
      runtimeClassName: sandbox
      initContainers: [{name: setup, image: "setup:1", resources: {limits: {cpu: 20m}}}]
      containers: [{name: app, image: "app:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: daemonset}
spec:
  selector: {matchLabels: {app: daemonset}}
  template:
    metadata: {labels: {app: daemonset}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      containers: [{name: app, image: "app:1", ports: [{containerPort: 80}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: statefulset}
spec:
  serviceName: peers
  ordinals: {start: 3}
  selector: {matchLabels: {app: statefulset}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata: {labels: {app: statefulset}}
    spec:
      serviceAccountName: tokenless
      volumes: [{name: scratch}, {name: data}]
      containers: [{name: app, image: "app:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec:
  completionMode: Indexed
  completions: 1
  template:
    metadata: {labels: {app: job}}
    spec:
      restartPolicy: Never
      tolerations: [{operator: Exists}]
      containers: [{name: app, image: "app:1"}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: replicationcontroller}
spec:
  template:
    metadata: {labels: {app: replicationcontroller}}
    spec:
      containers: [{name: app, image: "app:1"}]

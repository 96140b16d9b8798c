apiVersion: v1
kind: ReplicationController
metadata: {name: sparse}
spec:
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: sparse}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
status: {replicas: 4}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sparse}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
status: {replicas: 4}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate}
spec:
  replicas: 0
  strategy: {type: Recreate}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: surge}
spec:
  strategy: {rollingUpdate: {maxSurge: 0}}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: sparse}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: on-delete
  annotations: {deprecated.daemonset.template.generation: '7'}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sparse}
spec:
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rolling}
spec:
  updateStrategy: {type: RollingUpdate}
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: raw}
data: {spec: {anything: [1, null]}}
revision: 1
---
apiVersion: batch/v1
kind: Job
metadata: {name: sparse}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: inherits-labels}
spec:
  parallelism: 2
  template:
    metadata: {labels: {app: shop}}
    spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: own-labels
  labels: {app: shop}
spec:
  template:
    metadata: {labels: {app: shop}}
    spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completions: 3
  completionMode: Indexed
  backoffLimitPerIndex: 1
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  manualSelector: true
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sparse}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        metadata: {labels: {app: shop}}
        spec: {restartPolicy: Never, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: v1}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  maxReplicas: 3
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: v1-with-v2-metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Resource","resource":{"name":"memory","targetAverageUtilization":50}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  maxReplicas: 3
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: v2
  annotations: {autoscaling.alpha.kubernetes.io/conditions: '[]', kept: 'yes'}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  maxReplicas: 3
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: behavior}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  maxReplicas: 3
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 0.5Gi}}}]
  behavior: {scaleDown: {selectPolicy: Min}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: sparse}
spec: {minAvailable: 50%, selector: {}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: sparse}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: overhead}
handler: runc
overhead: {podFixed: {cpu: 0.25}}

# Generated from deploy/chart by "make manifest". To change a value, use the chart.
apiVersion: v1
kind: Namespace
metadata:
  name: celgate-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: celgate/templates/quota.yaml
apiVersion: v1
kind: ResourceQuota
metadata:
  namespace: celgate-system
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
spec:
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
---
# Source: celgate/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: celgate-system
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: celgate
      app.kubernetes.io/instance: celgate
---
# Source: celgate/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: celgate-system
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
---
# Source: celgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [limitranges, serviceaccounts]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [celgate]
  verbs: [get, list, watch, update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [celgate]
  verbs: [get, patch, delete]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
# Source: celgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: celgate}
subjects:
- {kind: ServiceAccount, namespace: celgate-system, name: celgate}
---
# Source: celgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "celgate-system"
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch, create, update, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [celgate-tls]
  verbs: [get, list, watch, update]
---
# Source: celgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "celgate-system"
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: celgate}
subjects:
- {kind: ServiceAccount, namespace: celgate-system, name: celgate}
---
# Source: celgate/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: celgate-system
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
spec:
  selector:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
  ports:
  - {name: admission, port: 443, targetPort: admission}
---
# Source: celgate/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: celgate-system
  name: celgate
  labels:
    app.kubernetes.io/name: celgate
    app.kubernetes.io/instance: celgate
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: celgate
      app.kubernetes.io/instance: celgate
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: celgate
        app.kubernetes.io/instance: celgate
    spec:
      serviceAccountName: celgate
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: celgate
            app.kubernetes.io/instance: celgate
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: celgate
            app.kubernetes.io/instance: celgate
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
      containers:
      - name: celgate
        image: ghcr.io/celgate/celgate:0.1.0
        args:
        - --name=celgate
        - --namespace=celgate-system
        - --listen=:10250
        - --ops-listen=:8080
        - --shutdown-delay=5s
        - --log-level=info
        env:
        - name: CELGATE_POD_NAME
          valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
        - name: GOMEMLIMIT
          valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
        ports:
        - {name: admission, containerPort: 10250}
        - {name: ops, containerPort: 8080}
        startupProbe:
          httpGet: {path: /healthz, port: ops}
          periodSeconds: 2
          timeoutSeconds: 3
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: ops}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: ops}
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}

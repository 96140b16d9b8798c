# The workload of the benchmarks: a Deployment as a careful team would write it, with a sidecar and an init container.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: race
  labels: {app.kubernetes.io/name: checkout, app.kubernetes.io/part-of: shop, app.kubernetes.io/version: "4.2", team: payments}
  annotations: {example.com/runbook: "https://wiki.example.com/checkout"}
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: checkout}
  template:
    metadata:
      labels: {app.kubernetes.io/name: checkout, app.kubernetes.io/part-of: shop, app.kubernetes.io/version: "4.2", team: payments}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9102"}
    spec:
      serviceAccountName: checkout
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 20100
        runAsGroup: 20100
        fsGroup: 20100
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {app.kubernetes.io/name: checkout}}
      initContainers:
      - name: schema
        image: registry.example.com/shop/schema:4.2
        args: [apply, --wait]
        securityContext: &hardened
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        resources: &small
          requests: {cpu: 20m, memory: 48Mi}
          limits: {cpu: 200m, memory: 96Mi}
      containers:
      - name: checkout
        image: registry.example.com/shop/checkout:4.2
        ports: [{name: http, containerPort: 8080}]
        env:
        - {name: LOG_FORMAT, value: json}
        - {name: CATALOG_URL, value: "http://catalog.shop.svc:8080"}
        - {name: QUEUE_WORKERS, value: "8"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DATABASE_URL, valueFrom: {secretKeyRef: {name: checkout, key: database}}}
        readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5}
        livenessProbe: {httpGet: {path: /alive, port: http}, initialDelaySeconds: 15}
        securityContext: *hardened
        resources:
          requests: {cpu: 300m, memory: 384Mi}
          limits: {cpu: "1", memory: 768Mi}
        volumeMounts:
        - {name: settings, mountPath: /etc/checkout, readOnly: true}
        - {name: scratch, mountPath: /tmp}
      - name: exporter
        image: registry.example.com/platform/exporter:1.9
        args: [--listen=:9102, --upstream=localhost:8080]
        ports: [{name: metrics, containerPort: 9102}]
        readinessProbe: {tcpSocket: {port: metrics}}
        livenessProbe: {tcpSocket: {port: metrics}}
        securityContext: *hardened
        resources: *small
      volumes:
      - {name: settings, configMap: {name: checkout}}
      - {name: scratch, emptyDir: {sizeLimit: 256Mi}}

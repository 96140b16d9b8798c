# Every object is named after the release. Give celgate a namespace of its own: writing there equals cluster admin.

image:
  repository: ghcr.io/celgate/celgate
  # The default is the chart's appVersion. A digest goes after the tag: 0.1.0@sha256:...
  tag: ""
  pullSecrets: []

replicas: 2

# Log and count what would be denied or patched, and do neither.
observe: false
logLevel: info
# Further flags, such as --fail-open-namespaces=kube-system,cilium.
extraArgs: []

# Built-in policies, which "celcheck library" lists.
library:
  # Names of policies, or of the sets baseline, restricted, common and mutations.
  policies: []
  # What a failure does: Deny, Warn or Audit. The last two are a trial, in which mutations only observe.
  action: Deny
  # Another action for some policies or sets. Here, restricted stands only for what it adds to baseline.
  actions: {}
  # restricted: Warn
  # Namespaces to leave out, beside kube-system.
  exempt: []
  params: {}
  # allowed-registries: {registries: "registry.k8s.io, ghcr.io/example"}

# The kinds that policies name in paramKind or look up, which celgate may then list and watch.
# With no namespaces the right is for the whole cluster. ConfigMaps in celgate's own namespace need no entry.
paramKinds: []
# - {apiGroup: "", resource: configmaps, namespaces: [team-a]}
# - {apiGroup: example.com, resource: replicalimits}

# Keep judging the stored objects, into the metric celgate_violations and into policy reports.
audit:
  enabled: false
  # What celgate may then list and watch, as kubectl names it. These are what the library judges, apart from Secrets.
  kinds:
  - pods
  - services
  - replicationcontrollers
  - daemonsets.apps
  - deployments.apps
  - replicasets.apps
  - statefulsets.apps
  - cronjobs.batch
  - jobs.batch
  - horizontalpodautoscalers.autoscaling
  - ingresses.networking.k8s.io
  - "*.rbac.authorization.k8s.io"
  - rollouts.argoproj.io
  - services.serving.knative.dev
  - configurations.serving.knative.dev
  - scaledjobs.keda.sh
  - "*.apps.kruise.io"
  # What your own policies match beside those.
  extraKinds: []
  # Whoever may view a namespace may read its reports.
  aggregateToView: true

# The rights that GeneratingPolicies need. None is granted by default.
generators:
  # What they make, as kubectl names it: configmaps, networkpolicies, certificates.cert-manager.io.
  # celgate can then read and write every object of those kinds, in all namespaces.
  kinds: []
  # What triggers them, beside namespaces.
  triggers: []
  # - {apiGroup: apps, resource: deployments}
  # The ClusterRoles that generated RoleBindings may name.
  clusterRoles: []
  # The namespaces, beside celgate's own, that copyFrom may name.
  copyNamespaces: []

ports:
  # The firewall of a private GKE cluster lets the control plane reach 10250.
  admission: 10250
  ops: 8080

# For a control plane that cannot reach Pod addresses. The kubelet has 10250 on the node, so set ports.admission too.
hostNetwork: false

tls:
  # A Secret with tls.crt, tls.key and ca.crt, such as cert-manager writes. By default celgate makes and rotates its own.
  secretName: ""

# Answer only a kube-apiserver that presents a client certificate.
clientCA:
  # A ConfigMap whose key ca.crt holds the authorities.
  configMapName: ""
  # The common names to accept. By default, any.
  names: []

networkPolicy:
  enabled: false
  # NetworkPolicy peers, such as {ipBlock: {cidr: 172.16.0.0/28}}. An empty list lets anyone reach that port.
  admissionFrom: []
  opsFrom: []

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus operator.
  operator: false
  # Labels by which your Prometheus selects those two.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false

# There is no CPU limit, since throttling would delay every write to the cluster.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations:
- {key: CriticalAddonsOnly, operator: Exists}
affinity: {}
podAnnotations: {}

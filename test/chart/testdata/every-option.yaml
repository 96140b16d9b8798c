# All but monitoring.operator, whose kinds a plain cluster does not have.
image: {tag: v1, pullSecrets: [{name: registry}]}
observe: true
extraArgs: ["--fail-open-namespaces=kube-system,cilium"]
paramKinds:
- {apiGroup: "", resource: secrets, namespaces: [default]}
- {apiGroup: "", resource: configmaps, namespaces: [default, kube-public]}
- {apiGroup: storage.k8s.io, resource: storageclasses}
generators: {kinds: [limitranges, rolebindings], triggers: [{apiGroup: apps, resource: deployments}], clusterRoles: [view]}
ports: {admission: 9443}
hostNetwork: true
tls: {secretName: issued}
clientCA: {configMapName: clients, names: [kube-apiserver, other]}
networkPolicy: {enabled: true, admissionFrom: [{ipBlock: {cidr: 172.16.0.0/28}}]}
monitoring: {dashboard: true, labels: {release: prometheus}}
podAnnotations: {team: platform}
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
    - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/name: celgate}}}
audit: {enabled: true, extraKinds: [poddisruptionbudgets.policy]}

{{- if has .Release.Namespace (list "default" "kube-system") }}
{{- fail "no policy applies in celgate's namespace, so give it one of its own: --namespace celgate-system" }}
{{- end }}
{{- if and .Values.hostNetwork (eq (int .Values.ports.admission) 10250) }}
{{- fail "the kubelet has port 10250, so hostNetwork needs another ports.admission" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "celgate.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "celgate.selector" . | nindent 6 }}
  strategy:
    {{- /* On the host's network, a further Pod may find no node with its ports free. */}}
    rollingUpdate: {{ ternary "{maxSurge: 0, maxUnavailable: 1}" "{maxSurge: 1, maxUnavailable: 0}" .Values.hostNetwork }}
  template:
    metadata:
      labels:
        {{- include "celgate.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- /* Service links would set CELGATE_PORT and its like, which are celgate's own prefix. */}}
      enableServiceLinks: false
      {{- /* The shutdown delay, and 30 s for the slowest request. */}}
      terminationGracePeriodSeconds: 45
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "celgate.selector" $ | nindent 12 }}
      {{- end }}
      {{- range $key, $value := dict "affinity" .Values.affinity "imagePullSecrets" .Values.image.pullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
      - name: celgate
        image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
        args:
        - --name={{ .Release.Name }}
        - --namespace={{ .Release.Namespace }}
        - --listen=:{{ .Values.ports.admission }}
        - --ops-listen=:{{ .Values.ports.ops }}
        - --shutdown-delay=5s
        - --log-level={{ .Values.logLevel }}
        {{- if .Values.observe }}
        - --observe
        {{- end }}
        {{- if .Values.audit.enabled }}
        - --audit
        {{- end }}
        {{- with .Values.generators.copyNamespaces }}
        - --copy-namespaces={{ join "," . }}
        {{- end }}
        {{- if .Values.tls.secretName }}
        - --tls-cert-file=/etc/celgate/tls/tls.crt
        - --tls-key-file=/etc/celgate/tls/tls.key
        - --tls-ca-file=/etc/celgate/tls/ca.crt
        {{- end }}
        {{- if .Values.clientCA.configMapName }}
        - --client-ca=/etc/celgate/clients/ca.crt
        {{- end }}
        {{- with .Values.clientCA.names }}
        - {{ printf "--client-names=%s" (join "," .) | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ . | quote }}
        {{- end }}
        env:
        - name: CELGATE_POD_NAME
          valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
        - name: GOMEMLIMIT
          valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
        ports:
        - {name: admission, containerPort: {{ .Values.ports.admission }}}
        - {name: ops, containerPort: {{ .Values.ports.ops }}}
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
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      {{- if or .Values.tls.secretName .Values.clientCA.configMapName }}
        volumeMounts:
        {{- if .Values.tls.secretName }}
        - {name: tls, mountPath: /etc/celgate/tls, readOnly: true}
        {{- end }}
        {{- if .Values.clientCA.configMapName }}
        - {name: clients, mountPath: /etc/celgate/clients, readOnly: true}
        {{- end }}
      volumes:
      {{- with .Values.tls.secretName }}
      - {name: tls, secret: {secretName: {{ . }}}}
      {{- end }}
      {{- with .Values.clientCA.configMapName }}
      - {name: clients, configMap: {name: {{ . }}}}
      {{- end }}
      {{- end }}

{{- $core := list "configmaps" "secrets" "resourcequotas" "limitranges" "serviceaccounts" "services" "persistentvolumeclaims" "pods" "podtemplates" "replicationcontrollers" "endpoints" }}
{{- $groups := dict "networkpolicies" "networking.k8s.io" "rolebindings" "rbac.authorization.k8s.io" }}
{{- $rules := list }}
{{- range $kind := .Values.generators.kinds }}
{{- $resource := splitList "." $kind | first }}
{{- if and (eq $resource $kind) (not (has $kind $core)) (not (hasKey $groups $kind)) }}
{{- fail (printf "generators.kinds has %s, which needs its API group, as in deployments.apps" $kind) }}
{{- end }}
{{- $group := splitList "." $kind | rest | join "." | default (get $groups $kind) }}
{{- $rules = append $rules (dict "apiGroups" (list $group) "resources" (list $resource) "verbs" (list "get" "list" "watch" "create" "update" "patch" "delete")) }}
{{- end }}
{{- range $trigger := .Values.generators.triggers }}
{{- $resource := required "each of generators.triggers needs a resource" $trigger.resource }}
{{- $rules = append $rules (dict "apiGroups" (list ($trigger.apiGroup | default "")) "resources" (list $resource) "verbs" (list "list" "watch")) }}
{{- end }}
{{- with .Values.generators.clusterRoles }}
{{- $rules = append $rules (dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (list "clusterroles") "resourceNames" . "verbs" (list "bind")) }}
{{- end }}
{{- if $rules }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "create" "patch")) }}
{{- include "celgate.grant" (dict "root" . "name" (printf "%s-generators" .Release.Name) "rules" (toYaml $rules)) }}
{{- end }}

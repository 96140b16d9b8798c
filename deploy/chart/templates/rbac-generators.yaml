{{- $groups := dict "configmaps" "" "secrets" "" "resourcequotas" "" "limitranges" "" "networkpolicies" "networking.k8s.io" "rolebindings" "rbac.authorization.k8s.io" }}
{{- $rules := list }}
{{- range $kind := .Values.generators.kinds }}
{{- if not (hasKey $groups $kind) }}
{{- fail (printf "generators.kinds has %s, and takes only %s" $kind (keys $groups | sortAlpha | join ", ")) }}
{{- end }}
{{- $rules = append $rules (dict "apiGroups" (list (get $groups $kind)) "resources" (list $kind) "verbs" (list "get" "list" "watch" "create" "update" "patch" "delete")) }}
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

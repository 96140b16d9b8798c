{{- /* One role for each namespace, and one under the empty name for the whole cluster. The chosen library policies add what they look up. */}}
{{- $rules := dict }}
{{- $kinds := .Values.paramKinds | default list }}
{{- range $path, $text := .Files.Get "library.yaml" | fromYaml }}
{{- if or (has (base $path) $.Values.library.policies) (has (dir $path) $.Values.library.policies) }}
{{- range regexFindAll "resource[.](Get|List|Where)[(]'[^']+', '[^']+'" $text -1 }}
{{- $parts := splitList "'" . }}
{{- $kinds = append $kinds (dict "apiGroup" (index $parts 1 | dir | trimSuffix ".") "resource" (index $parts 3)) | uniq }}
{{- end }}
{{- end }}
{{- end }}
{{- range $kind := $kinds }}
{{- $resource := required "each of paramKinds needs a resource" $kind.resource }}
{{- if and (not $kind.apiGroup) (has $resource (list "secrets" "*")) (not $kind.namespaces) }}
{{- fail "celgate is not given every Secret in the cluster: list the namespaces of that entry in paramKinds" }}
{{- end }}
{{- $rule := dict "apiGroups" (list ($kind.apiGroup | default "")) "resources" (list $resource) "verbs" (list "list" "watch") }}
{{- range $namespace := $kind.namespaces | default (list "") }}
{{- $_ := set $rules $namespace (append (get $rules $namespace | default list) $rule) }}
{{- end }}
{{- end }}
{{- range $namespace, $own := $rules }}
{{- include "celgate.grant" (dict "root" $ "name" (printf "%s-params" $.Release.Name) "namespace" $namespace "rules" (toYaml $own)) }}
{{- end }}

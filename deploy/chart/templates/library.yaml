{{- /* library.yaml holds the files of policies/library/sets. The edits here are those of policies/library/render.go. */}}
{{- $site := .Values.library }}
{{- $actions := $site.actions | default dict }}
{{- $unknownActions := keys $actions }}
{{- $exempt := "kube-system" }}
{{- range $site.exempt }}
{{- $exempt = printf "%s, %s" $exempt (quote .) }}
{{- end }}
{{- $unknownNames := $site.policies }}
{{- $unknownParams := list }}
{{- range $policy, $values := $site.params }}
{{- range keys $values }}
{{- $unknownParams = append $unknownParams (printf "%s.%s" $policy .) }}
{{- end }}
{{- end }}

{{- range $path, $text := .Files.Get "library.yaml" | fromYaml }}
{{- $name := base $path }}
{{- $set := dir $path }}
{{- $unknownNames = without $unknownNames $name $set }}
{{- if or (has $name $site.policies) (has $set $site.policies) (and (eq $set "baseline") (has "restricted" $site.policies)) }}
{{- $action := coalesce (get $actions $name) (get $actions $set) $site.action }}
{{- $unknownActions = without $unknownActions $name $set }}
{{- $documents := $text
  | replace "namespace: celgate-system" (printf "namespace: %q" $.Release.Namespace)
  | replace "validationActions: [Deny]" (printf "validationActions: [%s]" $action)
  | replace "values: [kube-system]" (printf "values: [%s]" $exempt)
  | splitList "\n---\n" }}

{{- /* A policy, its binding, and perhaps its params, which are applied first. */}}
{{- $policy := index $documents 0 }}
{{- $binding := index $documents 1 }}
{{- if and (ne $action "Deny") (eq $set "mutations") }}
{{- $policy = replace "  annotations:\n" "  annotations:\n    celgate.dev/observe: \"true\"\n" $policy }}
{{- else if ne $action "Deny" }}
{{- $policy = replace "  paramKind:" "  failurePolicy: Ignore\n  paramKind:" $policy }}
{{- end }}
{{- range slice $documents 2 }}
{{- $params := fromYaml . }}
{{- $given := get $site.params $name | default dict }}
{{- range $key, $default := $params.data }}
{{- $value := ternary (get $given $key) $default (hasKey $given $key) }}
{{- if or (not (kindIs "string" $value)) (empty $value) }}
{{- fail (printf "library.params.%s.%s needs a value, as a string" $name $key) }}
{{- end }}
{{- $_ := set $params.data $key $value }}
{{- $unknownParams = without $unknownParams (printf "%s.%s" $name $key) }}
{{- end }}
{{- $defaults := dict "data" $params.data | toJson | replace "'" "''" }}
{{- $binding = replace "\nspec:\n" (printf "\n  annotations:\n    celgate.dev/default-params: '%s'\nspec:\n" $defaults) $binding }}
---
{{ toYaml $params }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ $.Release.Namespace | quote }}
  name: {{ ternary "mutating" "validating" (eq $set "mutations") }}-{{ $name }}
  labels:
    {{- include "celgate.selector" $ | nindent 4 }}
    celgate.dev/policy: "true"
data:
  policy.yaml: |
    {{- $policy | nindent 4 }}
  binding-{{ $name }}.yaml: |
    {{- $binding | trim | nindent 4 }}
{{- end }}
{{- end }}

{{- with $unknownNames }}
{{- fail (printf "library.policies: the library has no policy or set %s" (join ", " .)) }}
{{- end }}
{{- with $unknownActions }}
{{- fail (printf "library.actions: no chosen policy or set is named %s" (join ", " .)) }}
{{- end }}
{{- with $unknownParams }}
{{- fail (printf "library.params: the chosen policies have no param %s" (join ", " .)) }}
{{- end }}

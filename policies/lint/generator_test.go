package lint_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/lint"
)

func TestGeneratorsAreLinted(t *testing.T) {
	object := func(spec string) string {
		return `object: {expression: "Object{apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: {'name': 'a'}, spec: ` + spec + `}"}`
	}
	for entry, want := range map[string]string{
		`configMap: {name: a, dataExpression: "{'team': object.metadata.labels.team}"}`:   "",
		`configMap: {name: a, dataExpression: "{'owner': object.metadata.labels.owner}"}`: "unguarded-field at spec.generate[0].configMap.dataExpression",
		`secret: {nameExpression: "string(object.metadata.nmae)", copyFrom: a}`:           "unknown-field at spec.generate[0].secret.nameExpression",
		object("Object.spec{podSelector: {}, policyTypes: ['Ingress']}"):                  "",
		object("Object.spec{podSelecter: {}}"):                                            "unknown-field at spec.generate[0].object.expression",
		object("{'policyTypes': 'Ingress'}"):                                              "type-mismatch at spec.generate[0].object.expression",
	} {
		loaded := new(policies.Loader).Load([]policies.Source{{Name: "f", Data: []byte(`{apiVersion: celgate.dev/v1alpha1, kind: GeneratingPolicy, metadata: {name: g}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [namespaces]}], objectSelector: {matchLabels: {team: a}}},
  generate: [{` + entry + `}]}}`)}})
		var got []string
		for _, f := range append(loaded.Findings, lint.Check(loaded)...) {
			got = append(got, f.Rule+" at "+f.Field)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q", entry, got)
		}
	}
}

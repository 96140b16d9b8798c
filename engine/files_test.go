package engine_test

import (
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

func TestAnUndefinedNamespaceHasOnlyAName(t *testing.T) {
	selecting := func(selector string) string {
		return bound(policies.Validating, "p", checking("false"), "validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {"+selector+"}}}")
	}
	for name, c := range map[string]struct{ policies, want string }{
		"its name":                 {denying("p", checking("namespaceObject != null && namespaceObject.metadata.name == 'shop'")), "allowed"},
		"a selector on its name":   {selecting("kubernetes.io/metadata.name: shop"), "denied"},
		"ruled out by its name":    {selecting("kubernetes.io/metadata.name: lab, tier: web"), "allowed"},
		"a selector on a label":    {selecting("tier: web"), "unknown"},
		"a label, under Ignore":    {denying("p", "failurePolicy: Ignore, "+checking("!('frozen' in namespaceObject.metadata.labels)")), "unknown"},
		"a label, once defined":    {selecting("tier: web") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: web}}}", "denied"},
		"the server's defaults":    {denying("p", checking("namespaceObject.status.phase == 'Active' && size(namespaceObject.metadata.labels) == 1")) + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", "allowed"},
		"a policy that needs none": {denying("p", checking("true")), "allowed"},
	} {
		decision := decide(t, newEngine(c.policies).Validate, engine.AllPolicies, review("namespace: shop"))
		got := map[bool]string{true: "allowed", false: "denied"}[decision.Allowed]
		if decision.Unknown != nil && !decision.Allowed && strings.Contains(decision.Message(), `namespace "shop"`) {
			got = "unknown"
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s: %s", name, got, c.want, decision.Message())
		}
	}
}

func TestParamsRunInOrderOfNameAndChangeWithoutAReload(t *testing.T) {
	loaded := load(bound(policies.Validating, "p",
		`paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "false", messageExpression: "params.metadata.namespace + '/' + params.metadata.name"}]`,
		"validationActions: [Deny], paramRef: {selector: {}, parameterNotFoundAction: Allow}"),
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: elsewhere, namespace: lab}}")
	world := must(simulate.Files(loaded.Objects))
	e, set := engine.New(loaded.Set, world, engine.Settings{}), must(world.Params.Params(admissionregistrationv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}, nil))
	expect := func(want string) {
		t.Helper()
		var got []string
		for _, f := range decide(t, e.Validate, engine.AllPolicies, review("")).Failures {
			got = append(got, f.ClientMessage())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	expect("default/a default/c")
	set.Put(map[string]any{"metadata": map[string]any{"namespace": "default", "name": "b"}})
	set.Delete("default", "c")
	expect("default/a default/b")
}

func TestFilesNameTheObjectAtFault(t *testing.T) {
	for documents, want := range map[string]string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {x: 1}}":                                                              "policies.yaml:1:",
		"{apiVersion: a.test/v1, kind: A, metadata: {name: a}}\n---\n{apiVersion: a.test/v1, kind: A, metadata: {name: b, namespace: lab}}": "policies.yaml:3:",
	} {
		if _, err := simulate.Files(load(documents).Objects); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v", documents, err)
		}
	}
}

package engine_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/engine"
)

func generate(t *testing.T, entry string, labels map[string]any, more ...string) *engine.Decision {
	e := newEngine(append(more, `---
apiVersion: celgate.dev/v1alpha1
kind: GeneratingPolicy
metadata: {name: team}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}]
    namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}
  variables: [{name: team, expression: object.metadata.labels.team}]
  generate: [`+entry+`]`)...)
	trigger := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "shop", "uid": "u", "labels": labels}}
	return must(e.Generate(t.Context(), trigger, corev1.SchemeGroupVersion.WithResource("namespaces"), 0))
}

func TestGenerate(t *testing.T) {
	const marks = `"metadata":{"annotations":{"celgate.dev/generated-by":"team"},"labels":{"celgate.dev/generated":"true"},"name":"red","namespace":"shop",` +
		`"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"shop","uid":"u"}]}`
	for entry, want := range map[string]string{
		`{configMap: {name: red, dataExpression: "{'team': variables.team}"}}`:                                                               `{"apiVersion":"v1","data":{"team":"red"},"kind":"ConfigMap",` + marks + `}`,
		`{secret: {nameExpression: variables.team, dataExpression: "{'a': 'b'}"}}`:                                                           `{"apiVersion":"v1","data":{"a":"Yg=="},"kind":"Secret",` + marks + `,"type":"Opaque"}`,
		`{secret: {name: red, copyFrom: registry}}`:                                                                                          `{"apiVersion":"v1","kind":"Secret",` + marks + `,"type":"Opaque"}registry`,
		`{object: {expression: "Object{apiVersion: 'v1', kind: 'ResourceQuota', metadata: {'name': 'red'}, spec: {'hard': {'pods': 10}}}"}}`: `{"apiVersion":"v1","kind":"ResourceQuota",` + marks + `,"spec":{"hard":{"pods":"10"}}}`,

		`{configMap: {name: red, dataExpression: "{'n': object.absent}"}}`:                                                      "resulted in error: no such key: absent",
		`{configMap: {name: red, dataExpression: "{'n': dyn(1)}"}}`:                                                             `the value of "n" is not one`,
		`{configMap: {nameExpression: "'No Name'", copyFrom: a}}`:                                                               `"No Name" cannot name a ConfigMap`,
		`{object: {expression: "Object{apiVersion: 'v1', kind: 'Node'}"}}`:                                                      "a Node has no namespace",
		`{object: {expression: "Object{apiVersion: 'example.com/v1', kind: 'Widget'}"}}`:                                        "kind Widget of example.com/v1 is unknown",
		`{object: {expression: "Object{apiVersion: 'v1', kind: 'LimitRange', metadata: {'name': 'a'}, spce: {}}"}}`:             "a LimitRange has no field spce",
		`{object: {expression: "Object{apiVersion: 'v1', kind: 'LimitRange', metadata: {'name': 'a', 'namespace': 'other'}}"}}`: "must go into the trigger's namespace",
	} {
		decision, got := generate(t, entry, map[string]any{"team": "red"}), ""
		for _, g := range decision.Generated {
			got += string(must(json.Marshal(g.Object))) + g.CopyFrom
		}
		for _, f := range decision.Failures {
			got += f.ClientMessage()
		}
		if !strings.Contains(got, want) || len(decision.Generated)+len(decision.Failures) != 1 {
			t.Errorf("%s:\n got %s\nwant %s", entry, got, want)
		}
	}
}

func TestWhatGeneratesNothing(t *testing.T) {
	const entry = "{secret: {name: a, copyFrom: a}}"
	for name, decision := range map[string]*engine.Decision{
		"an object that is not selected": generate(t, entry, nil),
		"an excused object":              generate(t, entry, map[string]any{"team": "red"}, exception("policyNames: [team], matchResources: {objectSelector: {matchLabels: {team: red}}}")),
	} {
		if decision.Generated != nil || decision.Failures != nil {
			t.Errorf("%s: %+v", name, decision)
		}
	}
}

func TestANamespaceCannotPassForAGeneratedObject(t *testing.T) {
	if decision := generate(t, "{secret: {name: a, copyFrom: a}}", map[string]any{"team": "red", engine.GeneratedLabel: "true"}); len(decision.Generated) != 1 {
		t.Errorf("got %+v", decision)
	}
}

func TestWhatGrantsAccessIsPruned(t *testing.T) {
	const binding = `object: {expression: "Object{apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', metadata: {'name': 'team:view'}, roleRef: {'kind': 'ClusterRole', 'name': 'view'}}"}`
	for entry, want := range map[string]bool{
		binding: true, binding + ", prune: false": false,
		"secret: {name: a, copyFrom: a}": true, `secret: {name: a, dataExpression: "{}"}`: false,
		"configMap: {name: a, copyFrom: a}": false, "configMap: {name: a, copyFrom: a}, prune: true": true,
	} {
		if decision := generate(t, "{"+entry+"}", map[string]any{"team": "red"}); len(decision.Generated) != 1 || decision.Generated[0].Prune != want {
			t.Errorf("%s: got %+v", entry, decision)
		}
	}
}

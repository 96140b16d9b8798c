package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

func explain(t *testing.T, documents string) string {
	request := must(engine.Decode(review(`object: {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {tier: db}},
		spec: {containers: [{name: app, image: "app:1"}, {name: side, image: "side:latest", ports: [{hostPort: 80}]}]}}`)))
	defer request.Release()
	request.Trace = engine.Reasons
	var lines []string
	for _, step := range must(newEngine(documents).Validate(t.Context(), request, engine.AllPolicies)).Trace {
		seen := step.Values
		if step.Skipped != "" {
			lines = append(lines, step.Skipped)
		}
		for _, check := range step.Validations {
			seen = append(seen, check.Values...)
		}
		for _, o := range seen {
			lines = append(lines, fmt.Sprintf("%s%s: %s", strings.Repeat("  ", o.Depth), o.Expression, o.Value))
		}
	}
	return strings.Join(lines, "\n")
}

func TestReasons(t *testing.T) {
	rule := func(fields string) string {
		return `{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]` + fields + `}`
	}
	matching := func(match string) string {
		return bound(policies.Validating, "p", checking("false"), "validationActions: [Deny], matchResources: {"+match+"}")
	}
	for documents, want := range map[string]string{
		strings.SplitAfter(denying("p", checking("false")), "}}\n")[0]:                        "it has no binding",
		matching("resourceRules: [" + strings.Replace(rule(""), "pods", "services", 1) + "]"): `matchResources.resourceRules[0] has resources ["services"], not "pods"`,
		matching("resourceRules: [" + rule(", resourceNames: [db]") + "]"):                    `matchResources.resourceRules[0] has resourceNames ["db"], not "web"`,
		matching("excludeResourceRules: [" + rule("") + "]"):                                  "matchResources.excludeResourceRules[0] excludes it",
		matching("objectSelector: {matchLabels: {tier: web}}"):                                `matchResources.objectSelector needs tier=web, but the label is "db"`,
		matching("namespaceSelector: {matchLabels: {env: prod}}"):                             "matchResources.namespaceSelector needs env=prod, but there is no such label",
		denying("p", `matchConditions: [{name: big, expression: "size(object.spec.containers) > 2"}], `+checking("false")): `matchCondition big is false
size(object.spec.containers) > 2: false
  size(object.spec.containers): 2`,
		denying("p", checking("object.kind == 'Pod' && object.spec.containers.all(c, !c.image.endsWith(':latest') || c.name == 'debug')")): `c: object.spec.containers[1], named "side"
  c.image.endsWith(":latest"): true
    c.image: "side:latest"
  c.name == "debug": false
    c.name: "side"`,
		denying("p", `variables: [{name: bound, expression: "object.spec.containers.exists(c, c.ports.exists(p, p.hostPort > 0))"}], `+checking("!variables.bound")): `variables.bound: true
  c: object.spec.containers[1], named "side"
    p: c.ports[0], which is {"hostPort":80}
      p.hostPort > 0: true
        p.hostPort: 80`,
		denying("p", checking("object.metadata.labels.all(k, object.metadata.annotations[k] == 'x')")): `k: the key "tier" of object.metadata.labels
  object.metadata.annotations[k] == "x": error: no such key: annotations
    object.metadata.annotations[k]: error: no such key: annotations
      object.metadata.annotations: error: no such key: annotations
      k: "tier"`,
	} {
		if got := explain(t, documents); got != want {
			t.Errorf("%s\n got:\n%s\nwant:\n%s", documents, got, want)
		}
	}
}

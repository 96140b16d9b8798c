package lint_test

import (
	"strings"
	"testing"

	"github.com/celgate/celgate/policies"
)

func TestMissedContainers(t *testing.T) {
	const (
		check     = ".all(c, c.image != 'a')"
		init      = " + object.spec.?initContainers.orValue([])"
		ephemeral = " + object.spec.?ephemeralContainers.orValue([])"
	)
	debugged := pods + ", " + strings.Replace(on("UPDATE", pods), "pods", "pods/ephemeralcontainers", 1)
	expectRule(t, "missed-containers", map[string]example{
		"subresource": {validating(pods, "(object.spec.containers"+init+ephemeral+")"+check), "resources", "only by an UPDATE of pods/ephemeralcontainers", pods, debugged},
	})
	expectAdvice(t, "missed-containers", policies.Info, map[string]example{
		"both": {
			validating(debugged, "variables.v"+check, variable("object.spec.containers")), "containers", "init and ephemeral containers escape",
			"spec.containers", "spec.containers" + init + ephemeral},
		"ephemeral": {validating(debugged, "(object.spec.containers"+init+")"+check), "containers", "pods/ephemeralcontainers", init, init + ephemeral},
		"resources": {
			validating(pods, "!(object.spec.containers).exists(c, !has(c.resources.limits))"), "containers", "init containers escape",
			"spec.containers", "spec.containers" + init},
		"template": {
			validating(deployments, "(object.spec.template.spec.containers)"+check), "containers", "init containers escape",
			"spec.containers", "spec.containers + object.spec.template.spec.?initContainers.orValue([])"},
	})
	expectClean(t, map[string]string{
		"a sibling": validating(deployments, "object.spec.template.spec.containers"+check) + "---\n" +
			strings.NewReplacer("name: p", "name: q", "name: b", "name: c", "Name: p", "Name: q").Replace(validating(deployments, "object.spec.template.spec.?initContainers.orValue([])"+check)),
		"probes":           validating(pods, "object.spec.containers.all(c, has(c.readinessProbe))"),
		"required sidecar": validating(pods, "object.spec.containers.exists(c, c.image == 'proxy')"),
		"one by name":      validating(pods, "object.spec.containers.all(c, c.name != 'app' || c.image == 'app')"),
		"count":            validating(pods, "size(object.spec.containers) < 5"),
	})
}

func TestNotIdempotent(t *testing.T) {
	const add = "[JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': 'proxy'}}]"
	expectRule(t, "not-idempotent", map[string]example{
		"append": {mutating(pods, add), "'/spec", "length of object.spec.containers", add, "object.spec.containers.exists(c, c.name == 'proxy') ? [] : " + add},
		"once":   {mutating(pods, add), "'/spec", "reinvocationPolicy: Never", "IfNeeded", "Never"},
		"test of the list alone": {
			mutating(pods, add, condition("has(object.spec.containers)")), "'/spec", "runs twice", "has(object.spec.containers)", "size(object.spec.containers) == 1"},
		"prefix": {
			mutating(pods, "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, image: 'a/' + c.image})}}"),
			"image:", "from its own value", "map(c,", "map(c, !c.image.startsWith('a/'),"},
	})
	expectClean(t, map[string]string{
		"marker": mutating(pods, add+" + [JSONPatch{op: 'add', path: '/metadata/labels/done', value: 'yes'}]",
			condition("!object.metadata.?labels.done.hasValue()")),
		"merge": mutating(pods, "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy'}]}}"),
	})
}

func TestCostLimit(t *testing.T) {
	const ask = "authorizer.group('').resource('secrets').name(v.name).check('get').allowed()"
	expectRule(t, "cost-limit", map[string]example{
		"authorizer in a loop": {
			validating(pods, "object.spec.?volumes.orValue([]).all(v, "+ask+")"), "object.spec", "the limit is 1 million", "object.spec.?volumes.orValue([])", "[object.metadata]"},
		"nested loops": {
			validating(widgets, "variables.v.all(a, variables.v.all(b, variables.v.all(c, a + b != c)))", variable("object.spec.items")),
			"variables.v.all(a", "nest fewer loops", "variables.v.all(c, a + b != c)", "a + b != 0"},
	})
}

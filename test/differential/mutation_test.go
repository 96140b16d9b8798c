package differential

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/test/internal/expect"
)

func TestMutationAgreesWithKubernetes(t *testing.T) {
	var patched, denied, chained int
	for seed := range uint64(200) {
		for _, d := range checkMutation(t, seed) {
			patched, chained = patched+min(len(d.Patch), 1), chained+min(len(d.Changes)/2, 1)
			if !d.Allowed {
				denied++
			}
		}
	}
	if patched < 200 || denied < 100 || chained < 100 {
		t.Errorf("too little happened: %d patched, %d of them more than once, and %d denied", patched, chained, denied)
	}
}

// Kubernetes sends the whole object through JSON for a JSON patch, and fails the request if json-patch panics.
func TestAJSONPatchAfterAConfigurationOfAnEmptyList(t *testing.T) {
	for name, between := range map[string]object{
		"no patch":         configuration(""),
		"no step":          {"patchType": "JSONPatch", "jsonPatch": object{"expression": "[JSONPatch{}].filter(step, false)"}},
		"a step elsewhere": jsonPatch("JSONPatch{op: 'add', path: '/spec/text', value: 'a'}"),
		"a failed test":    jsonPatch("JSONPatch{op: 'test', path: '/kind', value: 'Gadget'}"),
		"a panic":          jsonPatch("JSONPatch{op: 'add', path: '/spec/fresh', value: null}", "JSONPatch{op: 'add', path: '/spec/fresh/name', value: 'a'}"),
	} {
		g := newGenerator(1)
		d := &policyDraft{generator: g, spec: object{"reinvocationPolicy": "Never", "matchConstraints": object{
			"resourceRules": []object{{"apiGroups": []string{"*"}, "apiVersions": []string{"*"}, "operations": []string{"*"}, "resources": []string{"*/*"}}},
		}}}
		d.append("mutations", configuration("spec: Object.spec{emptied: [], deep: Object.spec.deep{emptied: []}}"))
		d.append("mutations", between)
		d.append("mutations", configuration("spec: Object.spec{isNull: object.spec.emptied == null, isDeepNull: object.spec.deep.emptied == null}"))
		documents := append(g.cluster(), d.bound(policies.Mutating, "p", "widgets")[0], object{
			"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingAdmissionPolicyBinding", "metadata": object{"name": "p"}, "spec": object{"policyName": "p"},
		})
		decision := newPair(documents).mutate(t, name, g.review("widgets", g.widget))
		if decision.Allowed && decision.Patch == nil || decision.Allowed == (name == "a panic") {
			t.Errorf("%s: got %+v", name, decision)
		}
	}
}

func FuzzMutation(f *testing.F) { fuzzSeeds(f, checkMutation) }

func checkMutation(t *testing.T, seed uint64) (decisions []*engine.Decision) {
	g := newGenerator(seed)
	resource, newObject, mutation := "widgets", g.widget, (*policyDraft).widgetMutation
	if seed%2 == 1 {
		resource, newObject, mutation = "pods", g.pod, (*policyDraft).podMutation
	}
	documents := g.cluster()
	for i := range 3 {
		d := g.draft(resource)
		d.spec["reinvocationPolicy"], d.spec["failurePolicy"] = pick(g, "Never", "IfNeeded"), pick(g, "Fail", "Ignore", "Ignore")
		if resource == "pods" { // The generated conditions read widgets.
			d.spec["matchConditions"] = []object{{"name": "small", "expression": pick(g, "true", "size(object.spec.containers) < 3", "!has(object.metadata.annotations)")}}
			d.variable("size(object.spec.containers)")
		} else {
			d.variable(d.text(cel.Anything, "%s", "A", 1))
		}
		for range 1 + g.IntN(3) {
			d.append("mutations", mutation(d))
		}
		documents = append(documents, d.bound(policies.Mutating, fmt.Sprint("p", i), resource)...)
	}
	p := newPair(documents)
	for range 8 {
		decisions = append(decisions, p.mutate(t, fmt.Sprint("seed ", seed), g.review(resource, newObject)))
	}
	return decisions
}

func jsonPatch(steps ...string) object {
	return object{"patchType": "JSONPatch", "jsonPatch": object{"expression": "[" + strings.Join(steps, ", ") + "]"}}
}

func configuration(fields string) object {
	return object{"patchType": "ApplyConfiguration", "applyConfiguration": object{"expression": "Object{" + fields + "}"}}
}

func (d *policyDraft) widgetMutation() object {
	g := d.generator
	value := func() string {
		return pick(g, "'a'", "1", "2.0", "2.5", "true", "null", "[]", "{'name': 'web'}", "object.spec.items", "object.spec.inner", "Object.spec.items{name: 'new'}",
			d.text(cel.Anything, "%s", pick(g, "S", "N", "B"), 1), "variables.v0")
	}
	if g.chance(30) {
		field := pick(g, "text", "count", "inner", "items", "fresh")
		return configuration(pick(g,
			fmt.Sprintf("spec: Object.spec{%s: %s}", field, strings.Replace(value(), "items{", field+"{", 1)),
			"spec: Object.spec{inner: Object.spec.inner{port: size(object.spec)}}",
			"metadata: Object.metadata{labels: {'tier': 'b'}, finalizers: ['example.test/hold']}",
			"spec: Object.metadata{}",
		))
	}
	path := func() string {
		return pick(g, "/spec/text", "/spec/count", "/spec/fresh", "/spec/nothing", "/spec/a~1b~0", "/spec/0", "/spec/inner", "/spec/inner/name", "/spec/absent/name", "/spec/text/name",
			"/spec/items", "/spec/items/0", "/spec/items/1", "/spec/items/-", "/spec/items/-1", "/spec/items/9", "/spec/items/x", "/spec/items/0/name", "/spec/items/1/tags/0", "/spec/names/-", "spec")
	}
	var steps []string
	for range g.IntN(4) {
		switch op := pick(g, "add", "add", "add", "add", "replace", "replace", "remove", "test", "copy", "move"); {
		case g.chance(3):
			steps = append(steps, fmt.Sprintf("JSONPatch{op: '%s', path: '%s'}", pick(g, op, "merge"), path()))
		case op == "copy" || op == "move":
			steps = append(steps, fmt.Sprintf("JSONPatch{op: '%s', path: '%s', from: '%s'}", op, path(), path()))
		default:
			steps = append(steps, fmt.Sprintf("JSONPatch{op: '%s', path: '%s', value: %s}", op, path(), value()))
		}
	}
	return jsonPatch(append(steps, "JSONPatch{op: 'test', path: '/kind', value: 'Widget'}")...)
}

func (d *policyDraft) podMutation() object {
	g := d.generator
	container := func(fields string) string {
		return fmt.Sprintf("Object.spec.containers{name: '%s', %s}", pick(g, "app", "proxy", "extra"), fields)
	}
	containers := func(list string) object { return configuration("spec: Object.spec{containers: " + list + "}") }
	fields := func() string {
		return pick(g, "image: 'tool:1'", "image: 'tool'", "image: ''", "args: ['x']", "colour: 'red'", "securityContext: null", "tty: false", "env: []",
			"env: [Object.spec.containers.env{name: 'B', value: string(variables.v0)}, Object.spec.containers.env{name: 'A', value: 'again'}]",
			"ports: [Object.spec.containers.ports{containerPort: 80, name: 'web'}]",
			"ports: [], volumeMounts: []", "args: []",
			"ports: [Object.spec.containers.ports{containerPort: 80.0, protocol: 'UDP'}]",
			"resources: Object.spec.containers.resources{limits: {'cpu': '0.5', 'memory': '1024Mi'}}",
			"readinessProbe: Object.spec.containers.readinessProbe{httpGet: Object.spec.containers.readinessProbe.httpGet{port: 8080}}")
	}
	step := func(op, path, value string) string {
		return fmt.Sprintf("JSONPatch{op: '%s', path: '%s', value: %s}", op, path, value)
	}
	return pick(g,
		containers("["+container(fields())+"]"),
		containers("["+container(fields())+"]"),
		containers("["+container(fields())+", "+container(fields())+"]"),
		containers("object.spec.containers.map(c, Object.spec.containers{name: c.name, "+fields()+"})"),
		containers("object.spec.containers.map(c, Object.spec.containers{name: c.name, workingDir: '/' + c.imagePullPolicy})"),
		configuration("metadata: Object.metadata{"+pick(g, "labels: {'tier': 'a'}", "annotations: {'count': string(variables.v0)}", "labels: {}")+"}"),
		configuration("spec: Object.spec{"+pick(g, "hostNetwork: true", "volumes: [Object.spec.volumes{name: 'scratch'}]", "nodeSelector: {'a': 'b'}", "priority: 'high'")+"}"),
		jsonPatch(step("add", pick(g, "/spec/containers/0", "/spec/containers/-"), "{'name': 'side' + string(variables.v0), 'image': 'side'}")),
		jsonPatch(step(pick(g, "add", "replace", "remove"), "/spec/containers/"+pick(g, "0", "1")+pick(g, "/image", "/imagePullPolicy", "/workingDir"), "'Never'")),
		jsonPatch(step("add", "/spec/containers/0/resources/requests", pick(g, "{'cpu': '1000m'}", "{'cpu': 2}", "{}"))),
		jsonPatch(step("add", pick(g, "/spec/colour", "/spec/priority", "/metadata/labels/count"), pick(g, "'red'", "5"))),
		jsonPatch(step("test", "/spec/containers/0/name", "'app'"), "JSONPatch{op: 'copy', from: '/spec/containers', path: '/spec/initContainers'}"),
		jsonPatch("JSONPatch{op: 'move', from: '/spec/containers/1', path: '/spec/containers/0'}", step("add", "/spec/containers/0/tty", "true")),
	)
}

func (g *generator) pod(name string) object {
	var containers []any
	for _, name := range []string{"app", "proxy"}[:1+g.IntN(2)] {
		variable := func(name string) any { return object{"name": name, "value": "1"} }
		containers = append(containers, object{
			"name": name, "image": pick(g, "web", "web:2"), "securityContext": object{"privileged": false},
			"env":   pick(g, nil, []any{variable("A")}, []any{variable("A"), variable("B")}, []any{variable("A"), variable("C"), variable("A")}),
			"ports": pick(g, nil, []any{object{"containerPort": int64(80)}, object{"containerPort": int64(80), "protocol": "UDP", "name": "datagrams"}}),
		})
	}
	kind := expect.Must(kinds.Builtin().Kind(context.Background(), corev1.SchemeGroupVersion.WithKind("Pod")))
	pod, _, err := kind.Decode(object{"apiVersion": "v1", "kind": "Pod", "metadata": g.widget(name)["metadata"], "spec": object{"containers": containers}})
	return expect.Must(pod, err)
}

package differential

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/test/internal/expect"
)

type object = map[string]any

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

func namespace(name string, labels object) object {
	labels["kubernetes.io/metadata.name"] = name
	return object{
		"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": name, "labels": labels},
		"spec": object{"finalizers": []any{"kubernetes"}}, "status": object{"phase": "Active"},
	}
}

// cluster is what the policies refer to: two namespaces, and a few widgets as params.
func (g *generator) cluster() []object {
	objects := []object{namespace("shop", object{"tier": "a"}), namespace("lab", object{"team": "b"})}
	for _, place := range [][2]string{{"shop", "one"}, {"shop", "two"}, {"lab", "one"}} {
		params := g.widget(place[1])
		metadata := params["metadata"].(object)
		metadata["namespace"], metadata["generation"] = place[0], 1
		// A selector finds at most one in a namespace, since Kubernetes takes several in no fixed order.
		metadata["labels"] = object{"params": place[1]}
		objects = append(objects, params)
	}
	return objects
}

func load(documents []object) *policies.Loaded {
	text := []byte(widgetDefinition)
	for _, d := range documents {
		text = append(append(text, "\n---\n"...), expect.Must(json.Marshal(d))...)
	}
	loaded := new(policies.Loader).Load([]policies.Source{{Name: "generated", Data: text}})
	return expect.Must(loaded, loaded.Err())
}

func (g *generator) selector() object {
	return pick(g,
		object{"matchLabels": object{pick(g, "tier", "team"): pick(g, "a", "b")}},
		object{"matchExpressions": []object{{"key": "tier", "operator": pick(g, "Exists", "DoesNotExist")}}},
		object{"matchExpressions": []object{{"key": pick(g, "tier", "team"), "operator": pick(g, "In", "NotIn"), "values": []string{"a", pick(g, "b", "c")}}}},
		object{"matchExpressions": []object{{"key": "kubernetes.io/metadata.name", "operator": "In", "values": []string{"shop"}}, {"key": "team", "operator": "DoesNotExist"}}},
	)
}

func (g *generator) rule(resource string) object {
	rule := object{
		"apiGroups": []string{"*"}, "apiVersions": []string{pick(g, "*", "v1", "v1", "v1", "v1", "v2")},
		"operations": pick(g, []string{"*"}, []string{"*"}, []string{"CREATE", "UPDATE"}, []string{"UPDATE"}),
		"resources":  []string{pick(g, resource, resource, resource, "*", "*/*", resource+"/*", resource+"/status")},
		"scope":      pick(g, "*", "*", "*", "Namespaced", "Namespaced", "Cluster"),
	}
	if g.chance(15) {
		rule["resourceNames"] = []string{pick(g, "web", "db")}
	}
	return rule
}

func (g *generator) match(resource string, rules int) object {
	match := object{"matchPolicy": pick(g, "Exact", "Equivalent")}
	var list []object
	for range rules {
		list = append(list, g.rule(resource))
	}
	match["resourceRules"] = list
	for key, v := range slices.All([]any{g.selector(), g.selector(), []object{g.rule(resource)}}) {
		if g.chance(12) {
			match[[]string{"namespaceSelector", "objectSelector", "excludeResourceRules"}[key]] = v
		}
	}
	return match
}

// policyDraft is a policy's spec, with what its expressions may refer to.
type policyDraft struct {
	*generator
	spec    object
	options cel.Options
}

func (g *generator) draft(resource string) *policyDraft {
	d := &policyDraft{generator: g, spec: object{"matchConstraints": g.match(resource, 1+g.IntN(3)), "failurePolicy": pick(g, "Fail", "Ignore")}}
	g.roots, g.variables = []string{"object", "object", "object", "oldObject"}, nil
	if g.chance(40) {
		d.spec["paramKind"] = object{"apiVersion": "example.test/v1", "kind": pick(g, "Widget", "Widget", "Widget", "Widget", "Widget", "Gadget")}
		d.options.Params, g.roots = true, append(g.roots, "params", "params")
	}
	for i := range pick(g, 0, 0, 0, 1, 2) {
		d.append("matchConditions", object{"name": fmt.Sprint("c", i), "expression": d.text(cel.Bool, pick(g, "%s || true", "%s"), "B", 1)})
	}
	return d
}

func (d *policyDraft) append(field string, entry object) {
	list, _ := d.spec[field].([]object)
	d.spec[field] = append(list, entry)
}

func (d *policyDraft) text(yield cel.Yield, format, sort string, depth int) string {
	return d.compiling(func(text string) bool {
		e, _ := cel.Compile(text, yield, d.options)
		return e != nil
	}, format, sort, depth)
}

// variable gives policies the same names for different expressions.
func (d *policyDraft) variable(text string) {
	name := fmt.Sprint("v", len(d.variables))
	e, _ := cel.Compile(text, cel.Anything, d.options)
	d.options.Variables, d.variables = append(d.options.Variables, cel.Variable{Name: name, Expression: e}), append(d.variables, name)
	d.append("variables", object{"name": name, "expression": text})
}

// bound returns the policy and its bindings.
func (d *policyDraft) bound(phase policies.Phase, name, resource string) []object {
	document := func(kind, name string, spec object) object {
		return object{"apiVersion": "admissionregistration.k8s.io/v1", "kind": string(phase) + kind, "metadata": object{"name": name}, "spec": spec}
	}
	documents := []object{document("AdmissionPolicy", name, d.spec)}
	for i := range pick(d.generator, 1, 1, 2, 3) {
		spec := object{"policyName": name}
		if phase == policies.Validating {
			spec["validationActions"] = pick(d.generator, []string{"Deny"}, []string{"Warn"}, []string{"Audit"}, []string{"Deny", "Audit"}, []string{"Warn", "Audit"})
		}
		if d.chance(40) {
			spec["matchResources"] = d.match(resource, d.IntN(2))
		}
		if d.options.Params && d.chance(90) {
			ref := pick(d.generator, object{"name": "one"}, object{"name": "two"}, object{"name": "two", "namespace": "shop"}, object{"selector": object{"matchLabels": object{"params": "two"}}})
			ref["parameterNotFoundAction"] = pick(d.generator, "Allow", "Deny")
			spec["paramRef"] = ref
		}
		documents = append(documents, document("AdmissionPolicyBinding", fmt.Sprint(name, "-", i), spec))
	}
	return documents
}

// review returns a request about objects made by newObject.
func (g *generator) review(resource string, newObject func(name string) object) []byte {
	name, home := pick(g, "web", "db"), pick(g, "shop", "shop", "lab")
	placed := func() object {
		o := newObject(name)
		o["metadata"].(object)["namespace"] = home
		return o
	}
	request := object{
		"uid": "1", "name": name, "namespace": home, "dryRun": false, "operation": pick(g, "CREATE", "CREATE", "UPDATE", "UPDATE", "UPDATE", "DELETE"),
		"userInfo": object{"username": "ann", "groups": []string{"a", "web"}}, "object": placed(), "oldObject": placed(),
	}
	group := map[string]string{"widgets": "example.test"}[resource]
	request["kind"] = object{"group": group, "version": "v1", "kind": request["object"].(object)["kind"]}
	request["resource"] = object{"group": group, "version": "v1", "resource": resource}
	switch request["operation"] {
	case "CREATE":
		request["oldObject"] = nil
	case "DELETE":
		request["object"] = nil
	default:
		request["subResource"] = pick(g, "", "", "", "status")
	}
	return expect.Must(json.Marshal(object{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}))
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies"
)

type object = map[string]any

func readObjects(paths ...string) (objects []object) {
	read, findings := policies.ReadObjects(must(policies.ReadPaths(paths, nil)))
	for _, f := range findings {
		check(fmt.Errorf("%s", f))
	}
	for _, o := range read {
		objects = append(objects, o.Content)
	}
	return objects
}

func suiteFiles(library, name string) []string {
	found := must(filepath.Glob(filepath.Join(*conformance, "suites", library, "*", name)))
	if found == nil && name != "cluster.yaml" {
		check(fmt.Errorf("no %s under %s: give the suites' place with -conformance", name, filepath.Join(*conformance, "suites", library)))
	}
	return found
}

// library is all of a library's suites in one cluster. Of two objects with one name it keeps the first.
// Policies that ask the authorizer are left out.
func library(name string) (documents []object) {
	seen := map[string]bool{}
	for _, path := range append(suiteFiles(name, "policies.yaml"), suiteFiles(name, "cluster.yaml")...) {
		if bytes.Contains(must(os.ReadFile(path)), []byte("authorizer.")) {
			continue
		}
		for _, o := range readObjects(path) {
			u := unstructured.Unstructured{Object: o}
			if key := u.GetKind() + "/" + u.GetNamespace() + "/" + u.GetName(); !seen[key] {
				seen[key], documents = true, append(documents, stored(o))
			}
		}
	}
	for _, ns := range []string{"default", "kube-system", workloadNamespace} {
		if !seen["Namespace//"+ns] {
			documents = append(documents, namespace(ns))
		}
	}
	return documents
}

func namespace(name string) object {
	return stored(object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": name}})
}

func isBinding(o object) bool { return strings.HasSuffix(o["kind"].(string), "PolicyBinding") }

func inNamespace(name string) object {
	return object{"namespaceSelector": object{"matchLabels": object{"kubernetes.io/metadata.name": name}}}
}

// forWorkload points a library's bindings at the workload's namespace, in place of the labels of the suites' objects.
func forWorkload(name string) []object {
	documents := library(name)
	for _, o := range documents {
		if isBinding(o) {
			o["spec"].(object)["matchResources"] = inNamespace(workloadNamespace)
		}
	}
	return documents
}

func cases(library string) (reviews [][]byte) {
	for _, path := range suiteFiles(library, "cases.jsonl") {
		for line := range bytes.Lines(must(os.ReadFile(path))) {
			var c struct{ Review json.RawMessage }
			check(json.Unmarshal(line, &c))
			reviews = append(reviews, envelope(c.Review))
		}
	}
	return reviews
}

func source(documents []object) []policies.Source {
	var text []byte
	for _, d := range documents {
		text = append(append(text, "---\n"...), must(yaml.Marshal(d))...)
	}
	return []policies.Source{{Name: "policies.yaml", Data: text}}
}

func load(loader *policies.Loader, sources []policies.Source) *policies.Loaded {
	loaded := loader.Load(sources)
	return must(loaded, loaded.Err())
}

// bound returns a policy and its binding.
func bound(name string, policy, binding object) []object {
	binding["policyName"], binding["validationActions"] = name, []string{"Deny"}
	return []object{document("ValidatingAdmissionPolicy", name, policy), document("ValidatingAdmissionPolicyBinding", name, binding)}
}

func document(kind, name string, spec object) object {
	return object{"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": object{"name": name}, "spec": spec}
}

func creating(resource string) object {
	return object{"resourceRules": []object{{"apiGroups": []string{""}, "apiVersions": []string{"v1"}, "operations": []string{"CREATE"}, "resources": []string{resource}}}}
}

// distinct returns n policies with expressions of their own. The first 50 match the workload's Pod.
// The others miss it by resource, by namespace and by label in turn.
func distinct(n int) []object {
	documents := []object{namespace(workloadNamespace)}
	for i := range n {
		constraints, binding := creating("pods"), object{}
		switch {
		case i < 50:
		case i%3 == 0:
			constraints = creating("services")
		case i%3 == 1:
			binding["matchResources"] = inNamespace(fmt.Sprint("team-", i))
		default:
			constraints["objectSelector"] = object{"matchLabels": object{fmt.Sprint("example.test/profile-", i): "strict"}}
		}
		documents = append(documents, bound(fmt.Sprint("policy-", i), object{"matchConstraints": constraints, "validations": []object{
			{"expression": fmt.Sprintf("object.spec.containers.all(c, !c.image.startsWith('retired-%d.example.test/'))", i)},
			{"expression": fmt.Sprintf("!('example.test/legacy-%d' in object.metadata.?labels.orValue({}))", i)},
		}}, binding)...)
	}
	return documents
}

// excepted adds n exceptions, each from every policy that the workload's Pod breaks. They are for one namespace,
// label or name in turn, and the last is the Pod's.
func excepted(documents []object, n int) []object {
	broken := brokenByPod(documents)
	for i := range n {
		match := inNamespace(fmt.Sprint("team-", i))
		switch {
		case i == n-1:
			match = inNamespace(workloadNamespace)
		case i%3 == 1:
			match = object{"objectSelector": object{"matchLabels": object{"app": fmt.Sprint("legacy-", i)}}}
		case i%3 == 2:
			match = creating("pods")
			match["resourceRules"].([]object)[0]["resourceNames"] = []string{fmt.Sprint("pod-", i)}
		}
		exception := document("PolicyException", fmt.Sprintf("exception-%04d", i), object{"policyNames": broken, "reason": "being migrated", "matchResources": match})
		exception["apiVersion"] = "celgate.dev/v1alpha1"
		documents = append(documents, exception)
	}
	return documents
}

func brokenByPod(documents []object) (names []string) {
	for _, f := range newWebhook(load(new(policies.Loader), source(documents))).answer(create(pod())).Failures {
		names = append(names, f.Policy)
	}
	return slices.Compact(names)
}

// tenants returns one policy, and for each of n namespaces a binding and a param.
func tenants(n int) []object {
	documents := []object{document("ValidatingAdmissionPolicy", "registries", object{
		"matchConstraints": creating("pods"), "paramKind": object{"apiVersion": "v1", "kind": "ConfigMap"},
		"validations": []object{{"expression": "object.spec.containers.all(c, params.data.registries.split(',').exists(r, c.image.startsWith(r)))"}},
	})}
	for i := range n {
		name := fmt.Sprint("team-", i)
		if i == n/2 {
			name = workloadNamespace
		}
		documents = append(documents, namespace(name), tenantParams(name, "registry.example.com/"), document("ValidatingAdmissionPolicyBinding", name, object{
			"policyName": "registries", "validationActions": []string{"Deny"}, "matchResources": inNamespace(name),
			"paramRef": object{"name": "registries", "namespace": name, "parameterNotFoundAction": "Deny"},
		}))
	}
	return documents
}

func tenantParams(namespace, registry string) object {
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "registries", "namespace": namespace}, "data": object{"registries": namespace + ".example.test/," + registry}}
}

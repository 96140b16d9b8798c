package main

import (
	"fmt"
	"slices"

	"github.com/celgate/celgate/policies"
)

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

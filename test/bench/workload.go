package main

import (
	"encoding/json"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/test/internal/expect"
)

const workloadNamespace = "race"

func kindOf(o object) *kinds.Kind {
	return kinds.Builtin().Find((&unstructured.Unstructured{Object: o}).GroupVersionKind())
}

// stored gives a built-in object of the core group or apps what the server would.
func stored(o object) object {
	kind := kindOf(o)
	if kind == nil || (kind.Group != "" && kind.Group != "apps") {
		return o
	}
	decoded, _, err := kind.Decode(o)
	return runtime.DeepCopyJSON(kind.Created(expect.Must(decoded, err)))
}

func deployment() object { return parse(expect.Must(os.ReadFile(*workloadPath)))[0] }

func pod() object { return podOf(deployment()) }

func podOf(deployment object) object {
	template := runtime.DeepCopyJSON(deployment["spec"].(object)["template"].(object))
	metadata := template["metadata"].(object)
	metadata["name"], metadata["namespace"] = deployment["metadata"].(object)["name"], workloadNamespace
	return object{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
}

// largePod has 30 containers, and 200 environment variables among them.
func largePod() object {
	p := pod()
	spec := p["spec"].(object)
	containers := make([]any, 30)
	for i := range containers {
		c := runtime.DeepCopyJSON(spec["containers"].([]any)[i%2].(object))
		c["name"], c["env"] = fmt.Sprint("container-", i), []any{}
		containers[i] = c
	}
	for i := range 200 {
		c := containers[i%len(containers)].(object)
		c["env"] = append(c["env"].([]any), object{"name": fmt.Sprint("SETTING_", i), "value": fmt.Sprint("http://service-", i, ".shop.svc:8080")})
	}
	spec["containers"] = containers
	return p
}

func configMap(keys int) object {
	data := object{}
	for i := range keys {
		data[fmt.Sprint("setting-", i)] = fmt.Sprint("value-", i)
	}
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "settings", "namespace": workloadNamespace}, "data": data}
}

// admitted is a manifest as a validating webhook gets it, with the managedFields of some managers.
func admitted(manifest object, managers ...string) object {
	o := stored(manifest)
	fields := json.RawMessage(expect.Must(expect.Must(expect.Must(expect.Must(kindOf(o).Schema()).FromUnstructured(o)).ToFieldSet()).ToJSON()))
	var entries []object
	for _, manager := range managers {
		entries = append(entries, object{"manager": manager, "operation": "Update", "apiVersion": o["apiVersion"], "time": "2027-01-01T00:00:00Z", "fieldsType": "FieldsV1", "fieldsV1": fields})
	}
	metadata := o["metadata"].(object)
	metadata["uid"], metadata["creationTimestamp"], metadata["managedFields"] = "8a6f2a0e-5f0c-4f4e-9d55-3c1f6f3b7a10", "2027-01-01T00:00:00Z", entries
	return o
}

func create(manifest object) []byte { return review("CREATE", admitted(manifest, "kubectl"), nil) }

func update(manifest object) []byte {
	return review("UPDATE", admitted(manifest, "kubectl", "controller"), admitted(manifest, "kubectl", "controller"))
}

func review(operation string, o, old object) []byte {
	k, u := kindOf(o), unstructured.Unstructured{Object: o}
	kind, resource := object{"group": k.Group, "version": k.Version, "kind": k.Kind}, object{"group": k.Group, "version": k.Version, "resource": k.Resource}
	return envelope(expect.Must(json.Marshal(object{
		"uid": "1d4d8f5c-2b0a-4a77-8f0e-6f3d1f9e2c44", "kind": kind, "resource": resource, "requestKind": kind, "requestResource": resource,
		"name": u.GetName(), "namespace": u.GetNamespace(), "operation": operation, "object": o, "oldObject": old, "dryRun": false,
		"userInfo": object{"username": "admin", "groups": []string{"system:masters", "system:authenticated"}},
		"options":  object{"apiVersion": "meta.k8s.io/v1", "kind": map[string]string{"CREATE": "CreateOptions", "UPDATE": "UpdateOptions"}[operation]},
	})))
}

func envelope(request []byte) []byte {
	return fmt.Appendf(nil, `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":%s}`, request)
}

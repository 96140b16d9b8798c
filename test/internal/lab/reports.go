package lab

import (
	"encoding/json"
	"strings"

	"github.com/celgate/celgate/engine/audit"
)

// ReportDefinitions gives the two CustomResourceDefinitions of an API of policy reports, as JSON. They have no schema.
func ReportDefinitions(api audit.ReportAPI) (all []string) {
	type object = map[string]any
	for scope, kind := range map[string]string{"Namespaced": api.Kind, "Cluster": "Cluster" + api.Kind} {
		plural := strings.ToLower(kind) + "s"
		text, _ := json.Marshal(object{ // It holds only strings and bools.
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": object{"name": plural + "." + api.Group},
			"spec": object{"group": api.Group, "scope": scope, "names": object{"kind": kind, "plural": plural}, "versions": []object{{
				"name": api.Version, "served": true, "storage": true,
				"schema": object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
			}}},
		})
		all = append(all, string(text))
	}
	return all
}

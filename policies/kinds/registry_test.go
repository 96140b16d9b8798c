package kinds

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/object"
)

func TestEquivalents(t *testing.T) {
	registry := withWidgets(t)
	for resource, want := range map[string]string{
		"pods.v1.":                                "pods.v1.",
		"events.v1.":                              "events.v1. events.v1.events.k8s.io",
		"events.v1.events.k8s.io":                 "events.v1. events.v1.events.k8s.io",
		"deployments.v1beta1.apps":                "deployments.v1.apps deployments.v1beta1.apps",
		"horizontalpodautoscalers.v1.autoscaling": "horizontalpodautoscalers.v2.autoscaling horizontalpodautoscalers.v1.autoscaling",
		"mutatingadmissionpolicies.v1.admissionregistration.k8s.io": "mutatingadmissionpolicies.v1.admissionregistration.k8s.io",
		"widgets.v1.example.com":                                    "widgets.v1.example.com widgets.v1beta1.example.com",
		"unknown.v1.example.com":                                    "unknown.v1.example.com",
	} {
		parsed, _ := schema.ParseResourceArg(resource)
		var got []string
		for _, equivalent := range registry.Equivalents(*parsed) {
			got = append(got, equivalent.Resource+"."+equivalent.Version+"."+equivalent.Group)
		}
		expect(t, strings.Join(got, " "), want)
	}
}

func TestWithReplacesADefinitionAndLeavesTheReceiver(t *testing.T) {
	first := withWidgets(t)
	second, err := with(first, object.Set(parse(t, widgetDefinition), "spec.versions", []any{object.Map{"name": "v2", "served": true}}))
	if err != nil {
		t.Fatal(err)
	}
	versions := func(registry *Registry) (names []string) {
		for _, kind := range registry.All() {
			if kind.Custom() {
				names = append(names, kind.Version)
			}
		}
		return names
	}
	expect(t, versions(Builtin()), []string(nil))
	expect(t, versions(first), []string{"v1", "v1beta1"})
	expect(t, versions(second), []string{"v2"})
}

func TestWithKeepsBuiltinKinds(t *testing.T) {
	registry, err := with(Builtin(), object.Set(object.Set(parse(t, widgetDefinition), "spec.group", "apps"), "spec.names.kind", "Deployment"))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, find(t, registry, "apps/v1", "Deployment").Resource, "deployments")
}

func TestWithNamesWhatADefinitionLacks(t *testing.T) {
	for path, want := range map[string]string{
		"spec.names.plural": "spec.names.plural is required",
		"spec.scope":        "spec.scope must be Namespaced or Cluster",
		"spec.versions":     "spec.versions is required",
	} {
		_, err := with(Builtin(), object.Remove(parse(t, widgetDefinition), path))
		expect(t, fmt.Sprint(err), `CustomResourceDefinition "widgets.example.com": `+want)
	}
}

func TestABrokenSchemaFailsOnlyItsOwnKind(t *testing.T) {
	registry, err := with(Builtin(), parse(t, strings.Replace(widgetDefinition, "{type: string}", "{$ref: elsewhere}", 1)))
	if err != nil {
		t.Fatal(err)
	}
	_, err = find(t, registry, "example.com/v1", "Widget").Schema()
	expect(t, fmt.Sprint(err), `CustomResourceDefinition "widgets.example.com": schema of v1: OpenAPIV3Schema '$ref' is not supported`)
}

package kinds

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/celgate/celgate/policies/object"
)

func parse(t testing.TB, document string) object.Map {
	t.Helper()
	var o object.Map
	if err := yaml.Unmarshal([]byte(document), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func find(t testing.TB, registry *Registry, apiVersion, name string) *Kind {
	t.Helper()
	kind, err := registry.Kind(t.Context(), schema.FromAPIVersionAndKind(apiVersion, name))
	if err != nil || kind == nil {
		t.Fatalf("no kind %s %s: %v", apiVersion, name, err)
	}
	return kind
}

func decode(t testing.TB, kind *Kind, document string) object.Map {
	t.Helper()
	o, unknown, err := kind.Decode(parse(t, document))
	if err != nil || len(unknown) > 0 {
		t.Fatalf("unknown fields %q, error %v", unknown, err)
	}
	return o
}

func normalize(t testing.TB, kind *Kind, before, after object.Map) object.Map {
	t.Helper()
	o, err := kind.Normalize(before, after)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const widgetDefinition = `
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1alpha1, served: false}
  - {name: v1beta1, served: true}
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          spec:
            type: object
            properties:
              size: {type: integer, default: 3}
              port: {x-kubernetes-int-or-string: true}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  properties:
                    name: {type: string}
                    count: {type: integer, default: 1}
`

func withWidgets(t *testing.T) *Registry {
	t.Helper()
	registry, err := with(Builtin(), parse(t, widgetDefinition))
	if err != nil {
		t.Fatal(err)
	}
	return registry
}

func with(registry *Registry, crd object.Map) (*Registry, error) {
	defined, err := Define(crd)
	return registry.With(defined), err
}

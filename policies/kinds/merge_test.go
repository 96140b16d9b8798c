package kinds

import "testing"

func TestSchemaMerges(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, live, patch, want string }{
		{
			"v1", "Pod",
			`spec: {containers: [{name: a, ports: [{containerPort: 80, protocol: TCP}]}, {name: b}]}`,
			`spec: {containers: [{name: a, ports: [{containerPort: 80, name: web}]}]}`,
			`spec: {containers: [{name: a, ports: [{containerPort: 80, protocol: TCP, name: web}]}, {name: b}]}`,
		},
		{"autoscaling/v1", "Scale", `spec: {replicas: 1}`, `spec: {replicas: 2}`, `spec: {replicas: 2}`},
		{
			"apiextensions.k8s.io/v1", "CustomResourceDefinition",
			`{metadata: {finalizers: [a]}, spec: {group: a}}`,
			`{metadata: {finalizers: [b]}, spec: {scope: Cluster}}`,
			`{metadata: {finalizers: [a, b]}, spec: {group: a, scope: Cluster}}`,
		},
		{
			"example.com/v1", "Widget",
			`{metadata: {finalizers: [a]}, spec: {port: 1, tags: [a], parts: [{name: a}], selector: {a: b}, free: {a: 1}, embedded: {metadata: {finalizers: [a]}}}}`,
			`{metadata: {finalizers: [b]}, spec: {port: a, tags: [b], parts: [{name: b}], selector: {c: d}, free: {b: 2}, embedded: {metadata: {finalizers: [b]}}}}`,
			`{metadata: {finalizers: [a, b]}, spec: {port: a, tags: [a, b], parts: [{name: a}, {name: b}], selector: {c: d}, free: {a: 1, b: 2},
			  embedded: {metadata: {finalizers: [a, b]}}}}`,
		},
	} {
		t.Run(test.kind, func(t *testing.T) {
			mergeType, err := find(t, withWidgets(t), test.apiVersion, test.kind).Schema()
			if err != nil {
				t.Fatal(err)
			}
			live, err := mergeType.FromUnstructured(parse(t, test.live))
			if err != nil {
				t.Fatal(err)
			}
			patch, err := mergeType.FromUnstructured(parse(t, test.patch))
			if err != nil {
				t.Fatal(err)
			}
			merged, err := live.Merge(patch)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, merged.AsValue().Unstructured(), parse(t, test.want))
		})
	}
}

func TestSchemaRefusesAnUndeclaredField(t *testing.T) {
	mergeType, err := find(t, withWidgets(t), "example.com/v1", "Widget").Schema()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := mergeType.FromUnstructured(parse(t, `spec: {typo: 1}`)); err == nil || err.Error() != ".spec.typo: field not declared in schema" {
		t.Errorf("got %v", err)
	}
}

func TestEveryBuiltinKindHasASchema(t *testing.T) {
	for _, kind := range Builtin().All() {
		if mergeType, err := kind.Schema(); err != nil || !mergeType.IsValid() {
			t.Errorf("%s: no valid schema: %v", kind.GroupVersionKind, err)
		}
	}
}

package defaults

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/celgate/celgate/policies/kinds"
)

// store creates an object for the rest of a test.
func (w *witness) store(t *testing.T, kind *kinds.Kind, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	stored, err := w.resource(kind).Create(t.Context(), manifest, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := w.resource(kind).Delete(context.Background(), stored.GetName(), *metav1.NewDeleteOptions(0)); err != nil {
			t.Error(err)
		}
	})
	return stored
}

// update gives what validating admission saw of a dry run and what we predict, or nil if the server refused it earlier.
func (w *witness) update(t *testing.T, kind *kinds.Kind, name string, edit func(stored *unstructured.Unstructured) *unstructured.Unstructured) (server, ours object) {
	t.Helper()
	old, err := w.resource(kind).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	next := edit(old.DeepCopy())
	next.SetResourceVersion(old.GetResourceVersion())
	seen := w.testify(w.resource(kind).Update(t.Context(), next, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}))
	if seen.validating == nil {
		return nil, nil
	}
	predicted := &unstructured.Unstructured{Object: kind.Allocated(kind.Updated(old.Object, seen.mutating, ""))}
	predicted = predicted.DeepCopy()
	predicted.SetNamespace("")
	predicted.SetManagedFields(nil)
	return seen.validating, predicted.Object
}

func testUpdates(t *testing.T, w *witness, kind *kinds.Kind, manifest *unstructured.Unstructured) {
	// The server's own controllers write the last two, which would race with the test.
	if hiddenFromWebhooks(kind) || kind.Kind == "CustomResourceDefinition" || kind.Kind == "APIService" {
		return
	}
	t.Run(kind.Kind+"/"+manifest.GetName(), func(t *testing.T) {
		name, compared := w.store(t, kind, manifest).GetName(), 0
		for change, edit := range map[string]func(*unstructured.Unstructured){
			"nothing":       func(*unstructured.Unstructured) {},
			"a label":       func(u *unstructured.Unstructured) { u.SetLabels(map[string]string{"changed": "yes"}) },
			"an annotation": func(u *unstructured.Unstructured) { u.SetAnnotations(map[string]string{"changed": "yes"}) },
			"the template": func(u *unstructured.Unstructured) {
				if _, found, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "template"); found {
					_ = unstructured.SetNestedField(u.Object, "yes", "spec", "template", "metadata", "annotations", "changed")
				}
			},
		} {
			// For these two the server counts differences that it then drops: an empty list, and a deprecated field.
			for _, fromManifest := range []bool{false, kind.Kind != "NetworkPolicy" && kind.Kind != "EndpointSlice"} {
				server, ours := w.update(t, kind, name, func(next *unstructured.Unstructured) *unstructured.Unstructured {
					if fromManifest {
						next = manifest.DeepCopy()
					}
					edit(next)
					return next
				})
				if server != nil {
					compared++
					compare(t, fmt.Sprintf("changing %s (from the manifest: %v)", change, fromManifest), server, ours)
				}
			}
		}
		if compared == 0 {
			t.Error("the server refused every update")
		}
	})
}

// testServices turns each type of Service into each other.
func testServices(t *testing.T, w *witness) {
	service := func(spec string) *unstructured.Unstructured {
		manifest := &unstructured.Unstructured{}
		text := "{apiVersion: v1, kind: Service, metadata: {name: changing}, spec: {ports: [{name: a, port: 1}, {name: b, port: 2}], " + spec + "}}"
		if err := yaml.Unmarshal([]byte(text), manifest); err != nil {
			t.Fatal(err)
		}
		return manifest
	}
	specs := []string{
		"type: ClusterIP", "type: NodePort", "type: LoadBalancer", "type: LoadBalancer, externalTrafficPolicy: Local",
		"type: LoadBalancer, allocateLoadBalancerNodePorts: false", "type: ExternalName, externalName: example.com",
	}
	kind := kindOf(t, kinds.Builtin(), service(""))
	for _, from := range specs {
		t.Run(from, func(t *testing.T) {
			stored := w.store(t, kind, service(from))
			decoded, _, err := kind.Decode(service(from).Object)
			if err != nil {
				t.Fatal(err)
			}
			compare(t, "creating it", object{"spec": drawn(stored.Object, nil)}, object{"spec": drawn(kind.Allocated(kind.Created(decoded)), nil)})
			for _, to := range specs {
				server, ours := w.update(t, kind, "changing", func(*unstructured.Unstructured) *unstructured.Unstructured { return service(to) })
				if server == nil {
					t.Fatalf("the server refused %s", to)
				}
				compare(t, "making it "+to, object{"spec": drawn(server, stored.Object)}, object{"spec": drawn(ours, stored.Object)})
			}
		})
	}
}

// drawn gives a Service's spec with a mark in place of each address and port that old did not have, since those are random.
func drawn(service, old object) object {
	spec, _, _ := unstructured.NestedMap(service, "spec")
	before, _, _ := unstructured.NestedMap(old, "spec")
	mark := func(now, before object, keys ...string) {
		for _, key := range keys {
			if now[key] != nil && before[key] == nil {
				now[key] = "drawn"
			}
		}
	}
	mark(spec, before, "clusterIP", "clusterIPs", "healthCheckNodePort")
	oldPorts, _ := before["ports"].([]any)
	for i, port := range spec["ports"].([]any) {
		var oldPort object
		if oldPorts != nil {
			oldPort = oldPorts[i].(object)
		}
		mark(port.(object), oldPort, "nodePort")
	}
	return spec
}

// Package defaults holds policies/kinds to a real kube-apiserver and to the real typed decoder.
package defaults

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
)

func TestAgainstTheServer(t *testing.T) {
	w := startWitness(t)
	t.Run("discovery", func(t *testing.T) { testDiscovery(t, w) })
	t.Run("skeletons", func(t *testing.T) { testSkeletons(t, w) })
	t.Run("builtin", func(t *testing.T) {
		for _, manifest := range manifests(t, "builtin/*.yaml") {
			testManifest(t, w, kindOf(t, kinds.Builtin(), manifest), manifest)
		}
	})
	t.Run("updates", func(t *testing.T) {
		for _, manifest := range manifests(t, "builtin/*.yaml") {
			testUpdates(t, w, kindOf(t, kinds.Builtin(), manifest), manifest)
		}
	})
	t.Run("services", func(t *testing.T) { testServices(t, w) })
	t.Run("custom", func(t *testing.T) {
		crd := manifests(t, "custom/definition.yaml")[0]
		defined, err := kinds.Define(crd.Object)
		if err != nil {
			t.Fatal(err)
		}
		registry := kinds.Builtin().With(defined)
		if _, err := w.resource(kindOf(t, registry, crd)).Create(t.Context(), crd, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		for _, manifest := range manifests(t, "custom/objects.yaml") {
			w.await(t, kindOf(t, registry, manifest), manifest)
			testManifest(t, w, kindOf(t, registry, manifest), manifest)
			testUpdates(t, w, kindOf(t, registry, manifest), manifest)
		}
	})
}

func testDiscovery(t *testing.T, w *witness) {
	_, lists, err := w.client.Discovery().ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			gvk := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			if resource.Version != "" {
				gvk.Group, gvk.Version = resource.Group, resource.Version
			}
			kind, _ := kinds.Builtin().Kind(t.Context(), gvk)
			switch {
			case kind == nil:
				t.Errorf("%s is served but unknown", gvk)
			case kind.Namespaced != resource.Namespaced:
				t.Errorf("%s: Namespaced is %t", gvk, kind.Namespaced)
			case kind.Resource != resource.Name && !strings.Contains(resource.Name, "/"):
				t.Errorf("%s: Resource is %q, want %q", gvk, kind.Resource, resource.Name)
			}
		}
	}
}

// testSkeletons finds any unconditional default that we lack, in any struct of any kind.
// A skeleton is invalid, but mutating admission comes before validation.
func testSkeletons(t *testing.T, w *witness) {
	goTypes := newScheme(t).AllKnownTypes()
	for _, kind := range kinds.Builtin().All() {
		if kind.Resource == "" || hiddenFromWebhooks(kind) || kind.Kind == "ComponentStatus" || strings.HasSuffix(kind.Kind, "Review") {
			continue
		}
		manifest := &unstructured.Unstructured{Object: skeleton(goTypes[kind.GroupVersionKind])}
		manifest.Object["metadata"] = object{"name": "skeleton"}
		manifest.SetGroupVersionKind(kind.GroupVersionKind)
		seen := w.dryRun(t.Context(), kind, manifest)
		if seen.mutating == nil && apierrors.IsNotFound(seen.err) {
			continue // The kind is newer than the server.
		}
		t.Run(kind.Kind+"."+kind.Version, func(t *testing.T) {
			if seen.mutating == nil {
				t.Fatal(seen.err)
			}
			dropNewerFields(manifest.Object, seen.mutating)
			decoded, _, err := kind.Decode(manifest.Object)
			if err != nil {
				t.Fatal(err)
			}
			compare(t, "mutating admission", seen.mutating, decoded)
		})
	}
}

// dropNewerFields removes the parts of a skeleton that the server did not keep.
func dropNewerFields(bones, seen object) {
	for name, bone := range bones {
		kept := seen[name]
		if items, ok := kept.([]any); ok {
			bone, kept = bone.([]any)[0], items[0]
		}
		switch kept := kept.(type) {
		case nil:
			delete(bones, name)
		case object:
			dropNewerFields(bone.(object), kept)
		}
	}
}

func testManifest(t *testing.T, w *witness, kind *kinds.Kind, manifest *unstructured.Unstructured) {
	t.Run(kind.Kind+"/"+manifest.GetName(), func(t *testing.T) {
		seen := w.dryRun(t.Context(), kind, manifest)
		if seen.err != nil {
			t.Fatal(seen.err)
		}
		original := manifest.DeepCopy()
		decoded, unknownFields, err := kind.Decode(manifest.Object)
		if err != nil {
			t.Fatal(err)
		}
		slices.Sort(seen.unknownFields)
		if !slices.Equal(unknownFields, seen.unknownFields) {
			t.Errorf("unknown fields: got %q, want %q", unknownFields, seen.unknownFields)
		}
		if hiddenFromWebhooks(kind) {
			seen.validating = seen.answer
		} else {
			compare(t, "mutating admission", seen.mutating, decoded)
		}

		uid, _, _ := unstructured.NestedString(seen.validating, "metadata", "uid")
		identified := with(decoded, "metadata", with(decoded["metadata"].(object), "uid", uid))
		compare(t, "validating admission", seen.validating, kind.Created(identified), fromTheCluster[kind.Kind]...)
		if mergeType, err := kind.Schema(); err != nil {
			t.Error(err)
		} else if _, err := mergeType.FromUnstructured(seen.validating); err != nil {
			t.Errorf("the server's object does not fit the merge schema: %v", err)
		}
		if diff := cmp.Diff(original.Object, manifest.Object); diff != "" {
			t.Errorf("the manifest was changed:\n%s", diff)
		}
	})
}

func hiddenFromWebhooks(kind *kinds.Kind) bool {
	return kind.Group == "admissionregistration.k8s.io"
}

var (
	// fromTheRequest and fromTheCluster are the fields that do not follow from a manifest.
	fromTheRequest = []string{"metadata.namespace", "metadata.managedFields"}
	fromTheCluster = map[string][]string{
		"CertificateSigningRequest": {"spec.username", "spec.uid", "spec.groups", "spec.extra"},
		"Service":                   {"spec.ipFamilies"},
	}
	fromTheClock = cmpopts.IgnoreMapEntries(func(name string, value any) bool {
		return value != nil && slices.Contains([]string{"creationTimestamp", "lastPhaseTransitionTime", "lastTransitionTime", "timeAdded"}, name)
	})
)

func compare(t *testing.T, stage string, server, ours object, ignored ...string) {
	t.Helper()
	server, ours = runtime.DeepCopyJSON(server), runtime.DeepCopyJSON(ours)
	for _, path := range slices.Concat(fromTheRequest, ignored) {
		unstructured.RemoveNestedField(server, strings.Split(path, ".")...)
	}
	// Our Go types are newer than the server's: a CSINode has gained a status, and an empty device list is now omitted.
	if ours["kind"] == "CSINode" && server["status"] == nil {
		delete(ours, "status")
	}
	if spec, _ := server["spec"].(object); ours["kind"] == "ResourceSlice" && spec["devices"] == nil {
		delete(spec, "devices")
		delete(ours["spec"].(object), "devices")
	}
	if diff := cmp.Diff(server, ours, fromTheClock); diff != "" {
		t.Errorf("%s (-server +ours):\n%s", stage, diff)
	}
}

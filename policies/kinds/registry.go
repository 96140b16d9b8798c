package kinds

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

// Registry is an immutable set of kinds.
type Registry struct {
	kinds map[schema.GroupVersionKind]*Kind
	// served lists the versions of each resource, the most stable first.
	served map[schema.GroupResource][]schema.GroupVersionResource
}

// Builtin returns the kinds that kube-apiserver itself defines.
func Builtin() *Registry {
	return builtinRegistry()
}

var builtinRegistry = sync.OnceValue(func() *Registry {
	kinds := map[schema.GroupVersionKind]*Kind{}
	for _, kind := range builtinKinds() {
		kinds[kind.GroupVersionKind] = kind
	}
	return newRegistry(kinds)
})

func newRegistry(kinds map[schema.GroupVersionKind]*Kind) *Registry {
	r := &Registry{kinds: kinds, served: map[schema.GroupResource][]schema.GroupVersionResource{}}
	for _, kind := range r.All() {
		if kind.Resource != "" && !kind.optIn {
			resource := kind.GroupVersionResource()
			r.served[StoredAs(resource)] = append(r.served[StoredAs(resource)], resource)
		}
	}
	return r
}

// CRD is the kind of a CustomResourceDefinition.
var CRD = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// Definition is a CustomResourceDefinition that has been read.
type Definition struct {
	defined  schema.GroupKind
	versions []*Kind
}

// With returns a registry that also has the served versions of some definitions.
// A definition replaces an earlier one of the same kind, but never a built-in kind.
func (r *Registry) With(definitions ...Definition) *Registry {
	if len(definitions) == 0 {
		return r
	}
	kinds := maps.Clone(r.kinds)
	for _, d := range definitions {
		maps.DeleteFunc(kinds, func(gvk schema.GroupVersionKind, kind *Kind) bool {
			return kind.Custom() && gvk.GroupKind() == d.defined
		})
		for _, kind := range d.versions {
			if kinds[kind.GroupVersionKind] == nil {
				kinds[kind.GroupVersionKind] = kind
			}
		}
	}
	return newRegistry(kinds)
}

// Find returns a kind, or nil.
func (r *Registry) Find(gvk schema.GroupVersionKind) *Kind { return r.kinds[gvk] }

// FindResource returns the kind that a resource holds, or nil.
func (r *Registry) FindResource(resource schema.GroupVersionResource) *Kind {
	for _, kind := range r.kinds {
		if kind.GroupVersionResource() == resource {
			return kind
		}
	}
	return nil
}

// Kind is Find with the signature of a lookup in a cluster. It never fails.
func (r *Registry) Kind(_ context.Context, gvk schema.GroupVersionKind) (*Kind, error) {
	return r.Find(gvk), nil
}

// All lists the kinds by group, name and version, the most stable version first.
func (r *Registry) All() []*Kind {
	return slices.SortedFunc(maps.Values(r.kinds), func(a, b *Kind) int {
		if order := cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind)); order != 0 {
			return order
		}
		return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
	})
}

// Equivalents lists the names under which a resource is served by default, in a stable order.
// The resource itself is always among them.
func (r *Registry) Equivalents(resource schema.GroupVersionResource) []schema.GroupVersionResource {
	served := slices.Clone(r.served[StoredAs(resource)])
	if !slices.Contains(served, resource) {
		served = append(served, resource)
	}
	return served
}

// Serves reports whether a resource is served by default in some version.
func (r *Registry) Serves(resource schema.GroupResource) bool {
	return len(r.served[StoredAs(resource.WithVersion(""))]) > 0
}

// StoredAs is the same for all names of one resource. Only events are served by two groups.
func StoredAs(resource schema.GroupVersionResource) schema.GroupResource {
	if resource.Group == "events.k8s.io" && resource.Resource == "events" {
		return schema.GroupResource{Resource: "events"}
	}
	return resource.GroupResource()
}

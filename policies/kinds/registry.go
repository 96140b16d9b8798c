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
			r.served[storedAs(resource)] = append(r.served[storedAs(resource)], resource)
		}
	}
	return r
}

// With returns a registry that also has the served versions of some apiextensions.k8s.io/v1 CustomResourceDefinitions.
// A definition replaces an earlier one of the same kind, but never a built-in kind.
func (r *Registry) With(crds ...map[string]any) (*Registry, error) {
	kinds := maps.Clone(r.kinds)
	for _, crd := range crds {
		defined, versions, err := customKinds(crd)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(kinds, func(gvk schema.GroupVersionKind, kind *Kind) bool {
			return kind.Custom() && gvk.GroupKind() == defined
		})
		for _, kind := range versions {
			if kinds[kind.GroupVersionKind] == nil {
				kinds[kind.GroupVersionKind] = kind
			}
		}
	}
	return newRegistry(kinds), nil
}

// Kind finds a kind, or returns nil. It never fails; its signature is that of a lookup in a cluster.
func (r *Registry) Kind(_ context.Context, gvk schema.GroupVersionKind) (*Kind, error) {
	return r.kinds[gvk], nil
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
	served := slices.Clone(r.served[storedAs(resource)])
	if !slices.Contains(served, resource) {
		served = append(served, resource)
	}
	return served
}

// Serves reports whether a resource is served by default in some version.
func (r *Registry) Serves(resource schema.GroupResource) bool {
	return len(r.served[storedAs(resource.WithVersion(""))]) > 0
}

// storedAs is the same for all names of one resource. Only events are served by two groups.
func storedAs(resource schema.GroupVersionResource) schema.GroupResource {
	if resource.Group == "events.k8s.io" && resource.Resource == "events" {
		return schema.GroupResource{Resource: "events"}
	}
	return resource.GroupResource()
}

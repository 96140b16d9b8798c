package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/celgate/celgate/policies/kinds"
)

var crdResource = kinds.CRD.GroupVersion().WithResource("customresourcedefinitions")

// schemas finds kinds for mutation. CRDs are large and few are mutated, so only their metadata is watched:
// a definition is fetched on first use and dropped when it changes.
type schemas struct {
	crds      dynamic.ResourceInterface
	discovery *discoverer
	watch     *Watch   // It is nil in a command, which runs once.
	byCRDName sync.Map // Each value is a *definition.
}

// definition is nil until it has been fetched.
type definition = atomic.Pointer[kinds.Registry]

func watchSchemas(ctx context.Context, cache *Cache, discovery *discoverer) *schemas {
	s := &schemas{crds: cache.Dynamic.Resource(crdResource), discovery: discovery}
	drop := func(key Key) {
		s.byCRDName.Delete(key.Name)
		discovery.expectChange()
	}
	s.watch = cache.Watch(ctx, Scope{Resource: crdResource, MetadataOnly: true}, Handler{Delete: drop, Put: func(crd Object) error {
		drop(crd.Key)
		return nil
	}})
	return s
}

// Kind finds a built-in or custom kind, or returns nil.
func (s *schemas) Kind(ctx context.Context, gvk schema.GroupVersionKind) (*kinds.Kind, error) {
	if kind := kinds.Builtin().Find(gvk); kind != nil {
		return kind, nil
	}
	served, found := s.discovery.current.Load().resources[gvk]
	if !found {
		// The first object may follow its CRD faster than the watch does.
		fresh, err := s.discovery.refresh(ctx)
		if err != nil {
			return nil, err
		}
		served, found = fresh.resources[gvk]
		if !found {
			return nil, nil
		}
	}
	registry, err := s.registryWith(ctx, served.GroupResource().String())
	if err != nil {
		return nil, fmt.Errorf("reading the schema of %s: %w", served.GroupResource(), err)
	}
	return registry.Kind(ctx, gvk)
}

func (s *schemas) registryWith(ctx context.Context, crdName string) (*kinds.Registry, error) {
	// The slot is taken before the fetch, so that a change during the fetch drops its result too.
	slot, found := s.byCRDName.Load(crdName)
	if !found {
		slot, _ = s.byCRDName.LoadOrStore(crdName, new(definition))
	}
	if registry := slot.(*definition).Load(); registry != nil {
		return registry, nil
	}

	registry := kinds.Builtin()
	crd, err := s.crds.Get(ctx, crdName, metav1.GetOptions{})
	if err == nil {
		var defined kinds.Definition
		defined, err = kinds.Define(crd.Object)
		registry = registry.With(defined)
	}
	if err != nil && !apierrors.IsNotFound(err) { // An aggregated API has no CRD.
		return nil, err
	}
	slot.(*definition).Store(registry)
	return registry, nil
}

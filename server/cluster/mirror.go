package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
)

// Mirror keeps current all that a webhook's policies read. Prepare, View and Retain are for one goroutine.
type Mirror struct {
	cache      *Cache
	namespaces *watchedNamespaces
	discovery  *discoverer
	schemas    *schemas
	authorizer authorizer.UnconditionalAuthorizer
	params     paramWatches
	lookups    lookupWatches
	// discovered is the set for whose missing kinds discovery was last read.
	discovered []*policies.Joined
	// changes counts the changes in the param watches, and in the states of the lookups' watches. While it stands still, so do the last plan and the last view.
	changes          atomic.Int64
	prepared, viewed basis
	view, retained   *View
}

// NewMirror follows the cluster until the context ends. It calls changed, which must not block, whenever a new View may differ from the last.
func NewMirror(ctx context.Context, cache *Cache, log *zap.Logger, changed func()) *Mirror {
	discovery := newDiscoverer(cache.Discovery, changed)
	go discovery.run(ctx, log)
	m := &Mirror{
		cache:      cache,
		namespaces: watchNamespaces(ctx, cache, changed),
		discovery:  discovery,
		schemas:    watchSchemas(ctx, cache, discovery),
		authorizer: newAuthorizer(cache.Authorization),
		params: paramWatches{
			running: map[source][]*paramWatch{}, own: map[source]*paramWatch{}, shared: map[sharing]*paramWatch{},
		},
	}
	watchChanged := func() {
		m.changes.Add(1)
		changed()
	}
	m.params.start = func(wide source, serving []source) *paramWatch {
		return watchParams(ctx, cache, wide, serving, watchChanged)
	}
	m.lookups = lookupWatches{running: map[source][]*lookupWatch{}, start: func(s source, keeps cel.Lookup) *lookupWatch {
		return watchLookup(ctx, cache, s, keeps, watchChanged)
	}}
	return m
}

// basis is all that a plan or a view follows from.
type basis struct {
	policies []*policies.Joined
	served   *catalog
	changes  int64
}

func (b basis) equal(other basis) bool {
	return b.served == other.served && b.changes == other.changes && slices.Equal(b.policies, other.policies)
}

// Watches are those that run whatever the policies. No policy can be enforced until the first has synced.
func (m *Mirror) Watches() (namespaces, definitions *Watch) {
	return m.namespaces.Watch, m.schemas.watch
}

// OnNamespace calls changed, which must not block, whenever policies begin to see another version of a namespace.
func (m *Mirror) OnNamespace(ctx context.Context, changed func(name string)) {
	m.namespaces.listeners.Store(&changed, nil)
	context.AfterFunc(ctx, func() { m.namespaces.listeners.Delete(&changed) })
}

// Prepare starts the watches for the latest policies, and for the earlier ones that may have to stand in for some.
func (m *Mirror) Prepare(ctx context.Context, latest, earlier policies.Set) error {
	served, err := m.catalogFor(ctx, latest)
	if err != nil {
		return err
	}
	now := basis{latest.Policies, served, m.changes.Load()}
	if !slices.Equal(latest.Policies, earlier.Policies) {
		now.policies = slices.Concat(latest.Policies, earlier.Policies)
	}
	if now.equal(m.prepared) {
		return nil
	}
	m.prepared, m.view = now, nil
	sources := map[source]bool{}
	for _, policy := range now.policies {
		for r := range served.readings(policy) {
			sources[r.source] = true
		}
	}
	m.params.plan(sources)
	m.lookups.plan(served, now.policies)
	return nil
}

// catalogFor reads discovery again before a new set's kind is taken to be missing, since its CRD may have just arrived.
func (m *Mirror) catalogFor(ctx context.Context, set policies.Set) (*catalog, error) {
	served := m.discovery.current.Load()
	lacking := slices.ContainsFunc(set.Policies, func(p *policies.Joined) bool { return !served.serves(p) || !served.servesLookups(p) })
	if len(served.resources) > 0 && (!lacking || slices.Equal(set.Policies, m.discovered)) {
		return served, nil
	}
	served, err := m.discovery.refresh(ctx)
	if err == nil {
		m.discovered = set.Policies
	}
	return served, err
}

// Retain stops the watches that neither the view in effect nor the last prepared set needs.
func (m *Mirror) Retain(inEffect *View) {
	if m.retained == inEffect && m.view == m.retained {
		return
	}
	m.retained = inEffect
	inUse := map[*paramWatch]bool{}
	for _, from := range inEffect.sources {
		inUse[from.watch] = true
	}
	m.params.retain(inUse)
	lookedUp := map[*lookupWatch]bool{}
	for _, from := range inEffect.lookups {
		lookedUp[from.watch] = true
	}
	m.lookups.retain(lookedUp)
}

// Advise says which of some policies' params and lookups could not be read. Any goroutine may call it.
func (m *Mirror) Advise(ctx context.Context, all []*policies.Joined) (warnings []string) {
	served, asked := m.discovery.current.Load(), map[source]bool{}
	for _, policy := range all {
		if !served.serves(policy) {
			warnings = append(warnings, unserved(policy).Message)
		}
		for r := range served.readings(policy) {
			if r.binding != nil && m.lacksRight(ctx, r.source, asked) {
				warnings = append(warnings, unreadable(policy, r.binding, errors.New("celgate needs "+r.Right().String())))
			}
		}
		warnings = append(warnings, m.adviseOnLookups(ctx, served, policy, asked)...)
	}
	return warnings
}

// lacksRight asks about only a few sources, since each question is a request and kubectl is waiting.
// Problems with the others show in the status.
func (m *Mirror) lacksRight(ctx context.Context, s source, asked map[source]bool) bool {
	if asked[s] || len(asked) >= maxOwnWatches {
		return false
	}
	asked[s] = true
	allowed, err := m.cache.Has(ctx, s.Right())
	return err == nil && !allowed
}

// Version is the cluster's, or the newest until it has been read. Any goroutine may call it.
func (m *Mirror) Version() policies.Version { return m.discovery.current.Load().version }

// Serves reports whether the cluster served a resource when discovery was last read. Any goroutine may call it.
func (m *Mirror) Serves(resource schema.GroupVersionResource) bool {
	return slices.Contains(m.discovery.current.Load().families[resource.GroupResource()], resource)
}

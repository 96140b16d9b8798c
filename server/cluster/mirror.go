// Package cluster supplies policies, params, namespaces, schemas and the authorizer from a cluster. It never writes there.
package cluster

import (
	"context"

	"go.uber.org/zap"
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// Mirror follows a cluster. Its methods are for one goroutine; a Snapshot is for any number.
type Mirror struct {
	log        *zap.Logger
	configMaps *configMaps
	shelf      shelf
	namespaces *namespaces
	discovery  *discoverer
	schemas    *schemas
	authorizer authorizer.UnconditionalAuthorizer

	params      params
	startParams func(resource) *paramWatch
}

// Snapshot is the policies at one moment, and a World for them whose namespaces, params and schemas stay current.
type Snapshot struct {
	Set   policies.Set
	World engine.World
	// Families has a list for each resource that is served under several names.
	Families [][]schema.GroupVersionResource
	// BrokenParams holds the kinds in use that are missing or cannot be read.
	BrokenParams map[v1.ParamKind]bool
}

// Watch follows the cluster, and the policies in one namespace, until the context ends.
// It calls changed, which must not block, whenever a new Snapshot may differ from the last.
func Watch(ctx context.Context, clients Clients, namespace string, log *zap.Logger, changed func()) (*Mirror, error) {
	reviews, err := newAuthorizer(clients.Authorization)
	if err != nil {
		return nil, err
	}
	discovery := newDiscoverer(clients.Discovery, changed)
	go discovery.run(ctx, log)
	return &Mirror{
		log:         log,
		configMaps:  watchConfigMaps(ctx, clients.Core.ConfigMaps(namespace), changed),
		shelf:       shelf{log: log},
		namespaces:  watchNamespaces(ctx, clients.Dynamic),
		discovery:   discovery,
		schemas:     watchSchemas(ctx, clients.Dynamic, clients.Metadata, discovery),
		authorizer:  reviews,
		params:      params{},
		startParams: func(r resource) *paramWatch { return watchParams(ctx, clients.Dynamic, r, log, changed) },
	}, nil
}

// Snapshot waits until the policies, their params and the namespaces have synced.
func (m *Mirror) Snapshot(ctx context.Context) (Snapshot, error) {
	if err := await(ctx, m.configMaps.synced, m.namespaces.synced); err != nil {
		return Snapshot{}, err
	}
	set := m.shelf.load(m.configMaps.list())
	used := paramKindsOf(set)
	served, err := m.catalogFor(ctx, used)
	if err != nil {
		return Snapshot{}, err
	}
	watches, err := m.syncParams(ctx, used, served)
	if err != nil {
		return Snapshot{}, err
	}

	broken := map[v1.ParamKind]bool{}
	for kind := range used {
		if _, err := watches.Params(kind); err != nil {
			broken[kind] = true
			m.log.Error("param kind is missing or cannot be listed", zap.Stringer("paramKind", gvkOf(kind)), zap.Error(err))
		}
	}
	world := engine.World{Namespaces: m.namespaces, Params: watches, Kinds: m.schemas, Versions: served, Authorizer: m.authorizer}
	return Snapshot{set, world, served.withSeveralNames(), broken}, nil
}

// DropUnusedParams stops the watches that a snapshot does not read. Call it once that snapshot is in effect.
func (m *Mirror) DropUnusedParams(current Snapshot) {
	for kind, w := range m.params {
		if current.World.Params.(params)[kind] != w {
			w.stop()
			delete(m.params, kind)
		}
	}
}

// catalogFor reads discovery again before a kind is taken to be missing, since its CRD may have just arrived.
func (m *Mirror) catalogFor(ctx context.Context, used map[v1.ParamKind]bool) (*catalog, error) {
	served := m.discovery.current.Load()
	complete := len(served.resources) > 0
	for kind := range used {
		_, found := served.resources[gvkOf(kind)]
		complete = complete && found
	}
	if complete {
		return served, nil
	}
	return m.discovery.refresh(ctx)
}

// syncParams has a watch run for each kind that is used and served, and waits for all of them to settle.
func (m *Mirror) syncParams(ctx context.Context, used map[v1.ParamKind]bool, served *catalog) (params, error) {
	watches := params{}
	var pending []<-chan struct{}
	for kind := range used {
		r, found := served.resources[gvkOf(kind)]
		if !found {
			continue
		}
		if old := m.params[kind]; old != nil && old.resource != r {
			old.stop()
			delete(m.params, kind)
		}
		if m.params[kind] == nil {
			m.params[kind] = m.startParams(r)
		}
		watches[kind] = m.params[kind]
		pending = append(pending, watches[kind].settled)
	}
	return watches, await(ctx, pending...)
}

func await(ctx context.Context, signals ...<-chan struct{}) error {
	for _, signal := range signals {
		select {
		case <-signal:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

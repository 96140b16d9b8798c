// Package cluster supplies policies, params, namespaces, schemas and the authorizer from a cluster. It never writes there.
package cluster

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// paramPatience is how long all changes wait for new params. After it, only the ConfigMaps that need them do.
const paramPatience = time.Second

// Mirror follows a cluster. Except for Preview, its methods are for one goroutine.
type Mirror struct {
	clients    Clients
	configMaps *Objects[*corev1.ConfigMap]
	copies     *Objects[*corev1.ConfigMap]
	shelf      shelf
	namespaces *namespaces
	discovery  *discoverer
	schemas    *schemas
	authorizer authorizer.UnconditionalAuthorizer
	params     paramWatches
	plugins    *pluginInputs

	latest atomic.Pointer[[]PolicyMap]
	// inEffect is nil until the first Commit.
	inEffect map[types.UID]*Version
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
	configMaps := clients.Core.ConfigMaps(namespace)
	m := &Mirror{
		copies:     WatchObjects[*corev1.ConfigMap](ctx, "last good configmaps", configMaps, Selection{Labels: CopyLabel + "=true"}, changed),
		clients:    clients,
		configMaps: WatchObjects[*corev1.ConfigMap](ctx, "policy configmaps", configMaps, Selection{Labels: policies.Label + "=true"}, changed),
		shelf:      shelf{log: log},
		namespaces: watchNamespaces(ctx, clients.Dynamic),
		discovery:  discovery,
		schemas:    watchSchemas(ctx, clients.Dynamic, clients.Metadata, discovery),
		authorizer: reviews,
		plugins:    newPluginInputs(ctx, clients.Dynamic),
		params: paramWatches{
			start: func(s scope, store *paramStore) *paramWatch {
				return watchParams(ctx, clients.Dynamic, s, store, changed)
			},
			byScope: map[scope]*paramWatch{},
			stores:  map[resource]*paramStore{},
		},
	}
	m.latest.Store(new([]PolicyMap))
	return m, nil
}

// Snapshot waits until the policies, their params and the namespaces have synced.
func (m *Mirror) Snapshot(ctx context.Context) (Snapshot, error) {
	if err := await(ctx, m.configMaps.synced, m.copies.synced, m.namespaces.synced); err != nil {
		return Snapshot{}, err
	}
	copies := m.copies.List()
	all := m.shelf.update(m.configMaps.List(), copies)
	m.latest.Store(new(all))
	wanted, _ := merge(all)
	served, err := m.catalogFor(ctx, paramKindsOf(wanted))
	if err != nil {
		return Snapshot{}, err
	}
	if judgesTemplates(wanted) {
		m.plugins.start()
	}
	wantedScopes := scopesOf(wanted, served)
	slow := m.awaitParams(ctx, wantedScopes)
	if err := ctx.Err(); err != nil {
		return Snapshot{}, err
	}

	live := m.holdBack(all, slow)
	merged, conflicts := merge(live)
	set, params, faults := m.params.resolve(merged, served)
	snapshot := Snapshot{
		Set:          set,
		World:        engine.World{Namespaces: m.namespaces, Params: params, Kinds: m.schemas, Versions: served, Objects: m.plugins, Authorizer: m.authorizer},
		Hash:         hashOf(live),
		ConfigMaps:   withProblems(live, conflicts, faults, policyNamesOf(wanted)),
		Copies:       copies,
		Families:     served.withSeveralNames(),
		BrokenParams: map[v1.ParamKind]bool{},
		ParamFaults:  slices.Sorted(maps.Values(faults)),
		scopes:       map[scope]bool{},
	}
	for kind := range paramKindsOf(set) {
		snapshot.BrokenParams[kind] = params.sets[kind] == nil
	}
	for _, byPolicy := range []map[*policies.Policy][]scope{wantedScopes, scopesOf(merged, served)} {
		for _, s := range slices.Concat(slices.Collect(maps.Values(byPolicy))...) {
			snapshot.scopes[s] = true
		}
	}
	return snapshot, nil
}

// Commit notes that a snapshot is in effect, and retires the watches that it does not need.
func (m *Mirror) Commit(current Snapshot) {
	m.inEffect = map[types.UID]*Version{}
	for _, cm := range current.ConfigMaps {
		m.inEffect[cm.ConfigMap.UID] = cm.Live
	}
	m.params.keepOnly(current.scopes)
}

// AsInEffect gives a snapshot's ConfigMaps with the live versions of the last Commit.
func (m *Mirror) AsInEffect(snapshot Snapshot) []PolicyMap {
	all := slices.Clone(snapshot.ConfigMaps)
	for i, cm := range all {
		all[i].Live = m.inEffect[cm.ConfigMap.UID]
	}
	return all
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

// awaitParams has a watch run for each scope, and gives the policies whose watches are slow to settle.
// With no earlier versions to serve meanwhile, it waits for them all.
func (m *Mirror) awaitParams(ctx context.Context, scopes map[*policies.Policy][]scope) map[phasedName]bool {
	watches := map[phasedName][]*paramWatch{}
	for policy, own := range scopes {
		name := phasedName{policy.Phase, policy.Name}
		for _, s := range own {
			watches[name] = append(watches[name], m.params.watch(s))
		}
	}
	slow := map[phasedName]bool{}
	for name, own := range watches {
		for _, w := range own {
			var impatient <-chan time.Time
			if m.inEffect != nil {
				impatient = time.After(time.Until(w.started.Add(paramPatience)))
			}
			select {
			case <-w.settled:
			case <-impatient:
			case <-ctx.Done():
			}
			if !w.hasSettled() {
				slow[name] = true
			}
		}
	}
	return slow
}

// holdBack keeps the version in effect of each ConfigMap that defines or binds a slow policy.
func (m *Mirror) holdBack(all []PolicyMap, slow map[phasedName]bool) []PolicyMap {
	all = slices.Clone(all)
	for i, cm := range all {
		if cm.Good == nil || len(slow) == 0 {
			continue
		}
		for name := range cm.Good.policyNames() {
			if slow[name] {
				all[i].Live = m.inEffect[cm.ConfigMap.UID]
			}
		}
	}
	return all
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

package generate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/store"
)

// maxTriggerBytes is how much of one resource's triggers is kept. The others are fetched when they are needed.
const maxTriggerBytes = 16 << 20

// watches are those that the generators in effect need. One mutex guards them and all that they keep.
type watches struct {
	ctx                              context.Context
	cache                            *cluster.Cache
	triggerChanged, generatedChanged func(objectID)
	sourceChanged                    func()

	mutex     sync.Mutex
	triggers  map[schema.GroupVersionResource]*triggerWatch
	sources   map[cluster.Scope]*cluster.Objects[unstructured.Unstructured]
	generated map[schema.GroupVersionResource]*generatedWatch
}

type triggerWatch struct {
	*cluster.Watch
	// byNamespace holds JSON by name. It is nil for a trigger that did not fit.
	byNamespace map[string]map[string][]byte
	bytes       int
}

type generatedWatch struct {
	*cluster.Watch
	stored map[cluster.Key]*summary
	// lastWrites holds what the server made of a wanted object, where mutations made that something else.
	lastWrites map[cluster.Key]lastWrite
	// writing holds the objects that are being written. The value turns true if the watch loses the object meanwhile.
	writing map[cluster.Key]bool
}

type lastWrite struct{ wanted, stored digest }

// keep starts the watches that some generators need, and stops the others.
// Those of generated kinds start on demand, and stay while any generator does.
func (ws *watches) keep(generators []*policies.Joined, o Options) {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	triggers, sources := map[schema.GroupVersionResource]*triggerWatch{}, map[cluster.Scope]*cluster.Objects[unstructured.Unstructured]{}
	for _, generator := range generators {
		for _, rule := range generator.Match.ResourceRules {
			for _, t := range match.TargetsOf(rule.RuleWithOperations) {
				resource := t.GroupVersionResource()
				keepOrStart(triggers, ws.triggers, resource, func() *triggerWatch { return ws.watchTriggers(resource, o.Namespace) })
			}
		}
		for _, t := range generator.Generate {
			if scope, err := o.sourceScope(t.Kind, t.CopyFrom); t.CopyFrom != "" && err == nil {
				keepOrStart(sources, ws.sources, scope, func() *cluster.Objects[unstructured.Unstructured] {
					return cluster.Keep[unstructured.Unstructured](ws.ctx, ws.cache, scope, ws.sourceChanged)
				})
			}
		}
	}
	stopOthers(ws.triggers, triggers, func(w *triggerWatch) { w.Stop() })
	stopOthers(ws.sources, sources, func(w *cluster.Objects[unstructured.Unstructured]) { w.Stop() })
	ws.triggers, ws.sources = triggers, sources
	if len(generators) == 0 || ws.generated == nil {
		stopOthers(ws.generated, nil, func(w *generatedWatch) { w.Stop() })
		ws.generated = map[schema.GroupVersionResource]*generatedWatch{}
	}
}

func keepOrStart[K comparable, W any](wanted, running map[K]*W, key K, start func() *W) {
	wanted[key] = cmp.Or(wanted[key], running[key])
	if wanted[key] == nil {
		wanted[key] = start()
	}
}

func stopOthers[K comparable, W any](running, wanted map[K]*W, stop func(*W)) {
	for key, w := range running {
		if wanted[key] == nil {
			stop(w)
		}
	}
}

func (ws *watches) watchTriggers(resource schema.GroupVersionResource, home string) *triggerWatch {
	w := &triggerWatch{byNamespace: map[string]map[string][]byte{}}
	set := func(key cluster.Key, text []byte) {
		if key.Namespace == home || (resource == cluster.Namespaces && key.Name == home) {
			return
		}
		ws.mutex.Lock()
		defer ws.mutex.Unlock()
		w.set(key, text)
		ws.triggerChanged(objectID{resource, key})
	}
	w.Watch = ws.cache.Watch(ws.ctx, cluster.Scope{Resource: resource}, cluster.Handler{
		Put: func(object cluster.Object) error {
			set(object.Key, object.JSON)
			return nil
		},
		Delete: func(key cluster.Key) { set(key, nil) },
	})
	return w
}

// set deletes a trigger for nil text.
func (w *triggerWatch) set(key cluster.Key, text []byte) {
	byName := w.byNamespace[key.Namespace]
	if byName == nil {
		byName = map[string][]byte{}
		w.byNamespace[key.Namespace] = byName
	}
	w.bytes -= len(byName[key.Name])
	switch {
	case text == nil:
		delete(byName, key.Name)
	case w.bytes+len(text) > maxTriggerBytes:
		byName[key.Name] = nil
	default:
		byName[key.Name], w.bytes = bytes.Clone(text), w.bytes+len(text)
	}
	if len(byName) == 0 {
		delete(w.byNamespace, key.Namespace)
	}
}

// trigger gives nil for one that is gone, or whose resource no generator names.
func (ws *watches) trigger(ctx context.Context, id objectID) (trigger *unstructured.Unstructured, err error) {
	ws.mutex.Lock()
	var text []byte
	w, exists, synced := ws.triggers[id.resource], false, true
	if w != nil {
		synced = w.State().Synced
		text, exists = w.byNamespace[id.Namespace][id.Name]
	}
	ws.mutex.Unlock()
	switch {
	case text != nil:
		return cluster.Object{JSON: text}.Unstructured()
	case !exists:
		return nil, when(!synced, errNotSynced)
	}
	// A listing by name needs no right beyond those of the watch.
	_, err = ws.cache.List(ctx, cluster.Scope{Resource: id.resource, Namespace: id.Namespace, Name: id.Name}, func(object cluster.Object) (err error) {
		trigger, err = object.Unstructured()
		return err
	})
	return trigger, err
}

func when(holds bool, err error) error {
	if !holds {
		return nil
	}
	return err
}

func (ws *watches) eachTrigger(visit func(objectID)) {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	for resource, w := range ws.triggers {
		for namespace, byName := range w.byNamespace {
			for name := range byName {
				visit(objectID{resource, cluster.Key{Namespace: namespace, Name: name}})
			}
		}
	}
}

func (ws *watches) eachTriggerIn(namespace string, visit func(objectID)) {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	for resource, w := range ws.triggers {
		for name := range w.byNamespace[namespace] {
			visit(objectID{resource, cluster.Key{Namespace: namespace, Name: name}})
		}
	}
}

func readiness(w *cluster.Watch) error {
	return when(!w.State().Synced, cmp.Or(w.Fault(0), errNotSynced))
}

// source gives the object that is copied, or nil if there is none.
func (ws *watches) source(scope cluster.Scope) (*unstructured.Unstructured, error) {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	w := ws.sources[scope]
	if w == nil { // The policies are changing.
		return nil, errNotSynced
	}
	if err := readiness(w.Watch); err != nil {
		return nil, err
	}
	return w.One(), nil
}

// stored gives what is known of a generated object. It is nil for one that is missing or has lost its label.
func (ws *watches) stored(id objectID) (*summary, lastWrite, error) {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	keepOrStart(ws.generated, nil, id.resource, func() *generatedWatch { return ws.watchGenerated(id.resource) })
	w := ws.generated[id.resource]
	return w.stored[id.Key], w.lastWrites[id.Key], readiness(w.Watch)
}

// beginWrite returns the function that ends the write, with a nil result if it failed. That spares the next pass a wait for the watch.
// A result is not noted if the watch has lost the object meanwhile, since that may have come after the write and would be forgotten.
func (ws *watches) beginWrite(id objectID) (end func(wanted digest, result *summary)) {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	w := ws.generated[id.resource]
	if w == nil {
		return func(digest, *summary) {}
	}
	w.writing[id.Key] = false
	return func(wanted digest, result *summary) {
		ws.mutex.Lock()
		defer ws.mutex.Unlock()
		lost := w.writing[id.Key]
		delete(w.writing, id.Key)
		if result == nil || lost {
			return
		}
		w.put(id.Key, result)
		w.lastWrites[id.Key] = lastWrite{wanted, result.digest}
		if wanted == result.digest {
			delete(w.lastWrites, id.Key)
		}
	}
}

// put reports whether the version is a later one than was known.
func (w *generatedWatch) put(key cluster.Key, s *summary) bool {
	if known := w.stored[key]; known != nil && (known.meta.ResourceVersion == s.meta.ResourceVersion || store.IsLater(known.meta.ResourceVersion, s.meta.ResourceVersion)) {
		return false
	}
	w.stored[key] = s
	return true
}

func (ws *watches) watchGenerated(resource schema.GroupVersionResource) *generatedWatch {
	w := &generatedWatch{stored: map[cluster.Key]*summary{}, lastWrites: map[cluster.Key]lastWrite{}, writing: map[cluster.Key]bool{}}
	w.Watch = ws.cache.Watch(ws.ctx, cluster.Scope{Resource: resource, Labels: engine.GeneratedLabel + "=true"}, cluster.Handler{
		Put: func(object cluster.Object) error {
			stored := &unstructured.Unstructured{}
			if err := object.Decode(&stored.Object); err != nil {
				return errors.New("it is not JSON")
			}
			s := summarize(stored)
			ws.mutex.Lock()
			defer ws.mutex.Unlock()
			if w.put(object.Key, s) {
				ws.generatedChanged(objectID{resource, object.Key})
			}
			return nil
		},
		Delete: func(key cluster.Key) {
			ws.mutex.Lock()
			defer ws.mutex.Unlock()
			delete(w.stored, key)
			delete(w.lastWrites, key)
			if _, found := w.writing[key]; found {
				w.writing[key] = true
			}
			ws.generatedChanged(objectID{resource, key})
		},
		StateChanged: ws.sourceChanged,
	})
	return w
}

// fault names a watch that has been failing for some time.
func (ws *watches) fault() error {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	var faults []error
	for w := range maps.Values(ws.triggers) {
		faults = append(faults, w.Fault(cluster.Grace))
	}
	for w := range maps.Values(ws.sources) {
		faults = append(faults, w.Fault(cluster.Grace))
	}
	for w := range maps.Values(ws.generated) {
		faults = append(faults, w.Fault(cluster.Grace))
	}
	faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil })
	slices.SortFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(faults...)
}

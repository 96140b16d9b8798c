package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// rightsDelay is how long a new lookup that is refused keeps its policy waiting. helm and kubectl may apply the role after the policy.
const rightsDelay = 4 * time.Second

// lookupSource is where a lookup's objects are.
func (c *catalog) lookupSource(l cel.Lookup) (source, error) {
	for _, served := range c.resources {
		if served.GroupVersionResource != l.Resource {
			continue
		}
		s := source{Scope: Scope{Resource: l.Resource, Name: l.Name}, namespaced: served.namespaced}
		if served.namespaced {
			s.Namespace = l.Namespace
		}
		return s, nil
	}
	return source{}, fmt.Errorf("the cluster does not serve %s of %s", l.Resource.Resource, l.Resource.GroupVersion())
}

// lookupsOf is empty for a policy that has no effect.
func lookupsOf(policy *policies.Joined) []cel.Lookup {
	if policy.Bindings == nil {
		return nil
	}
	return policy.Lookups
}

func (c *catalog) servesLookups(policy *policies.Joined) bool {
	return !slices.ContainsFunc(lookupsOf(policy), func(l cel.Lookup) bool {
		_, err := c.lookupSource(l)
		return err != nil
	})
}

// lookupWatch keeps what some policies read of one source.
type lookupWatch struct {
	policyWatch
	keeps cel.Lookup
	set   *engine.LookupSet
}

func (w *lookupWatch) settled() bool {
	state := w.State()
	return w.policyWatch.settled() && (state.Synced || time.Since(w.started) > rightsDelay)
}

// lookupWatches runs one watch for each source, which keeps the fields that any policy reads.
// When those change, the old watch serves on until the new one has synced. It is for one goroutine.
type lookupWatches struct {
	start func(source, cel.Lookup) *lookupWatch

	running map[source][]*lookupWatch
	planned map[source]*lookupWatch
}

func watchLookup(ctx context.Context, cache *Cache, s source, keeps cel.Lookup, stateChanged func()) *lookupWatch {
	w := &lookupWatch{keeps: keeps, set: engine.NewLookupSet(keeps, s.namespaced, true)}
	w.policyWatch = policyWatch{started: time.Now(), Watch: cache.Watch(ctx, s.Scope, Handler{
		Put: func(object Object) error {
			w.set.Put(object.JSON)
			return nil
		},
		Delete:       func(key Key) { w.set.Delete(key.Namespace, key.Name) },
		StateChanged: stateChanged,
	})}
	time.AfterFunc(rightsDelay+time.Millisecond, stateChanged)
	return w
}

// plan starts the watches that some policies lack.
func (p *lookupWatches) plan(served *catalog, all []*policies.Joined) {
	wanted := map[source]cel.Lookup{}
	for _, policy := range all {
		for _, l := range lookupsOf(policy) {
			s, err := served.lookupSource(l)
			if earlier, found := wanted[s]; found {
				l = l.With(earlier)
			}
			if err == nil {
				wanted[s] = l
			}
		}
	}
	p.planned = map[source]*lookupWatch{}
	for s, l := range wanted {
		i := slices.IndexFunc(p.running[s], func(w *lookupWatch) bool { return w.keeps.Serves(l) && l.Serves(w.keeps) })
		if i < 0 {
			i, p.running[s] = len(p.running[s]), append(p.running[s], p.start(s, l))
		}
		p.planned[s] = p.running[s][i]
	}
}

// find gives the watch to answer a lookup from, which is not usable if none is. It is nil for one that was not planned.
func (p *lookupWatches) find(s source, l cel.Lookup) *lookupWatch {
	planned := p.planned[s]
	if planned != nil && !planned.keeps.Serves(l) {
		planned = nil
	}
	if planned != nil && planned.usable() {
		return planned
	}
	for _, w := range p.running[s] {
		if w.keeps.Serves(l) && w.usable() {
			return w
		}
	}
	return planned
}

// retain stops each watch that is neither planned nor in use.
func (p *lookupWatches) retain(inUse map[*lookupWatch]bool) {
	for s, watches := range p.running {
		p.running[s] = slices.DeleteFunc(watches, func(w *lookupWatch) bool {
			unwanted := p.planned[s] != w && !inUse[w]
			if unwanted {
				w.Stop()
			}
			return unwanted
		})
		if len(p.running[s]) == 0 {
			delete(p.running, s)
		}
	}
}

// lookupKey tells one policy's lookup from all others, since no two policies share their Fields.
type lookupKey struct {
	fields          *cel.Fields
	namespace, name string
}

func keyOf(l cel.Lookup) lookupKey { return lookupKey{l.Fields, l.Namespace, l.Name} }

// resolvedLookup has a watch that is usable, or says why there is none.
type resolvedLookup struct {
	watch   *lookupWatch
	problem string
}

// resolveLookups returns the fault of a policy that cannot make one of its lookups.
func (v *View) resolveLookups(policy *policies.Joined) (fault Fault) {
	for _, l := range lookupsOf(policy) {
		s, err := v.served.lookupSource(l)
		w := v.mirror.lookups.find(s, l)
		switch {
		case err != nil:
		case w == nil:
			err = errNotListed
		case !w.usable():
			err = w.cause()
			if !w.settled() {
				v.Waiting[policy.ID()] = true
			}
		case v.Stale == nil:
			v.Stale = w.Fault(Grace)
		}
		v.timed = v.timed || w != nil && (err != nil || w.State().Err != nil)
		v.lookups[keyOf(l)] = resolvedLookup{watch: w}
		if err != nil {
			v.lookups[keyOf(l)] = resolvedLookup{problem: err.Error()}
			fault = Fault{Message: cannotLookUp(policy, l, err), Unreadable: len(policy.Bindings)}
		}
	}
	return fault
}

func cannotLookUp(policy *policies.Joined, l cel.Lookup, cause error) string {
	return fmt.Sprintf("policy %s cannot look up %s: %v", policy.Name, l.Resource.GroupResource(), cause)
}

// Lookup is for the lookups of the view's own policies.
func (v *View) Lookup(l cel.Lookup) (*engine.LookupSet, error) {
	from := v.lookups[keyOf(l)]
	if from.watch == nil {
		return nil, errors.New(from.problem)
	}
	return from.watch.set, nil
}

// adviseOnLookups says which of a policy's lookups could not be made.
func (m *Mirror) adviseOnLookups(ctx context.Context, served *catalog, policy *policies.Joined, asked map[source]bool) (warnings []string) {
	for _, l := range lookupsOf(policy) {
		s, err := served.lookupSource(l)
		if err == nil && m.lacksRight(ctx, s, asked) {
			err = errors.New("celgate needs " + s.Right().String())
		}
		if err != nil {
			warnings = append(warnings, cannotLookUp(policy, l, err))
		}
	}
	return warnings
}

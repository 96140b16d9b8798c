package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/celgate/celgate/engine"
)

const (
	// maxOwnWatches is how many selections of a kind in one namespace, or namespaces of a kind, are watched one by one.
	// More than that share a wider watch, if celgate may open it.
	maxOwnWatches = 16
	// syncTimeout bounds the wait for a scope that is neither listed nor refused, such as one whose conversion webhook is down.
	syncTimeout = 20 * time.Second
	// Grace keeps a synced watch in use through the refusals of a server that has not loaded its RBAC rules yet.
	Grace = 15 * time.Second
)

// source is a scope that policies read.
type source struct {
	Scope
	namespaced bool
	// bare drops all metadata but the name and namespace, which saves most of a ServiceAccount's memory.
	bare bool
}

// paramWatch keeps the objects of one or more sources. Each has a set of its own, so one that has lost its right
// keeps nothing visible to the policies that read another.
type paramWatch struct {
	policyWatch
	set    *engine.ParamSet
	serves map[source]bool
}

// policyWatch is a watch that policies wait for.
type policyWatch struct {
	*Watch
	started time.Time
}

var errNotListed = errors.New("the listing has not finished")

// cause says why the watch is not usable.
func (w policyWatch) cause() error { return cmp.Or(w.Fault(0), errNotListed) }

func (w policyWatch) usable() bool {
	state := w.State()
	return state.Synced && (!state.Refused() || time.Since(state.Since) < Grace)
}

func (w policyWatch) settled() bool {
	state := w.State()
	return state.Synced || state.Refused() || time.Since(w.started) > syncTimeout
}

// paramWatches decides which watches serve the sources that policies read. It is for one goroutine.
type paramWatches struct {
	start func(wide source, serving []source) *paramWatch

	running map[source][]*paramWatch // The newest comes first.
	own     map[source]*paramWatch
	shared  map[sharing]*paramWatch
	// planned are the watches that the latest sources should end up with.
	planned map[*paramWatch]bool
}

// sharing is a group of sources that can have one watch: those of a kind in one namespace, or across namespaces.
type sharing struct {
	source
	across bool
}

// plan starts the watches that some sources lack.
func (p *paramWatches) plan(sources map[source]bool) {
	p.planned = map[*paramWatch]bool{}
	rest := slices.Collect(maps.Keys(sources))
	for _, across := range []bool{true, false} {
		groups := map[sharing][]source{}
		for _, s := range rest {
			group := sharing{source{Scope{Resource: s.Resource, Namespace: s.Namespace}, s.namespaced, s.bare}, across && s.Namespace != ""}
			if group.across {
				group.Namespace = ""
			}
			groups[group] = append(groups[group], s)
		}
		rest = nil
		for group, members := range groups {
			if group.across == across {
				members = p.share(group, members)
			}
			rest = append(rest, members...)
		}
	}
	for _, s := range rest {
		if p.own[s] == nil {
			p.own[s] = p.add(s, []source{s})
		}
		p.planned[p.own[s]] = true
	}
}

// share returns the members that the group's watch does not serve. That watch is replaced once they are too many.
// One that is refused keeps asking, while the members have watches of their own.
func (p *paramWatches) share(group sharing, members []source) []source {
	w, rest := p.shared[group], members
	if w != nil && w.State().Refused() {
		p.planned[w] = true
		return members
	}
	if w != nil {
		rest = slices.DeleteFunc(slices.Clone(members), func(s source) bool { return w.serves[s] })
	}
	if group.count(rest) > maxOwnWatches {
		wide, first := group.source, members[0]
		if !slices.ContainsFunc(members, func(s source) bool { return s.Name != first.Name || s.Labels != first.Labels }) {
			wide.Name, wide.Labels = first.Name, first.Labels
		}
		w, rest = p.add(wide, members), nil
		p.shared[group] = w
	}
	if len(rest) < len(members) {
		p.planned[w] = true
	}
	return rest
}

func (g sharing) count(members []source) int {
	if !g.across {
		return len(members)
	}
	namespaces := map[string]bool{}
	for _, s := range members {
		namespaces[s.Namespace] = true
	}
	return len(namespaces)
}

func (p *paramWatches) add(wide source, serving []source) *paramWatch {
	w := p.start(wide, serving)
	for _, s := range serving {
		p.running[s] = slices.Insert(p.running[s], 0, w)
	}
	return w
}

// find gives the watch to read a source from, which is not usable if none is. It is nil for a source that is not watched.
func (p *paramWatches) find(s source) *paramWatch {
	var best *paramWatch
	bestRank := -1
	for _, w := range p.running[s] {
		rank := 0
		for i, holds := range []bool{w == p.own[s], p.planned[w], !w.State().Refused(), w.usable()} { // The last counts most.
			if holds {
				rank += 1 << i
			}
		}
		if rank > bestRank {
			best, bestRank = w, rank
		}
	}
	return best
}

// retain stops each watch that is neither planned nor in use. Its set stays as it was, for the requests under way.
func (p *paramWatches) retain(inUse map[*paramWatch]bool) {
	unwanted := func(w *paramWatch) bool { return !p.planned[w] && !inUse[w] }
	for s, watches := range p.running {
		for _, w := range watches {
			if unwanted(w) {
				w.Stop()
			}
		}
		p.running[s] = slices.DeleteFunc(watches, unwanted)
		if len(p.running[s]) == 0 {
			delete(p.running, s)
		}
	}
	maps.DeleteFunc(p.own, func(_ source, w *paramWatch) bool { return unwanted(w) })
	maps.DeleteFunc(p.shared, func(_ sharing, w *paramWatch) bool { return unwanted(w) })
}

// watchParams keeps only those of a wide scope's objects that some sources select. It calls changed when one comes or goes.
func watchParams(ctx context.Context, cache *Cache, wide source, serving []source, changed func()) *paramWatch {
	w := &paramWatch{set: engine.NewParamSet(wide.namespaced), serves: map[source]bool{}, policyWatch: policyWatch{started: time.Now()}}
	for _, s := range serving {
		w.serves[s] = true
	}
	wanted := newFilter(serving)
	remove := func(key Key) {
		if w.set.Delete(key.Namespace, key.Name) {
			changed()
		}
	}
	w.Watch = cache.Watch(ctx, wide.Scope, Handler{Delete: remove, StateChanged: changed, Put: func(object Object) error {
		if !wanted.selects(object) {
			remove(object.Key)
			return nil
		}
		content, err := wide.content(object)
		if err == nil && w.set.Put(content) && !wide.bare {
			changed()
		}
		return err
	}})
	return w
}

func (s source) content(object Object) (map[string]any, error) {
	decoded, err := object.Unstructured()
	if err == nil && s.bare {
		decoded.Object["metadata"] = map[string]any{"name": object.Name, "namespace": object.Namespace}
	}
	return decoded.Object, err
}

// filter holds label selectors by namespace and name, either of which may be empty.
type filter map[Key][]labels.Selector

func newFilter(sources []source) filter {
	f := filter{}
	for _, s := range sources {
		selector, _ := labels.Parse(s.Labels) // It was printed from a valid one.
		key := Key{Namespace: s.Namespace, Name: s.Name}
		f[key] = append(f[key], selector)
	}
	return f
}

func (f filter) selects(object Object) bool {
	selectors := slices.Concat(f[object.Key], f[Key{Name: object.Name}], f[Key{Namespace: object.Namespace}], f[Key{}])
	if len(selectors) == 0 {
		return false
	}
	set := object.Labels()
	return slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(set) })
}

package engine

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
)

// finder answers the lookups of one policy.
type finder struct {
	policy *policies.Policy
	sets   []*LookupSet // There is one for each of the policy's Lookups, unless err is set.
	err    error
}

func newFinder(policy *policies.Policy, lookups Lookups) *finder {
	f := &finder{policy: policy}
	for _, l := range policy.Lookups {
		set, err := lookups.Lookup(l)
		if err != nil {
			return &finder{policy: policy, err: fmt.Errorf("failed to configure policy: cannot look up %s: %w", l.Resource.GroupResource(), err)}
		}
		f.sets = append(f.sets, set)
	}
	return f
}

// loadFinders finds the sets of each policy that has lookups.
func (e *Engine) loadFinders(set policies.Set) {
	e.finders, e.watchedSets = map[*policies.Policy]*finder{}, map[schema.GroupResource][]*LookupSet{}
	for _, p := range set.Policies {
		if p.Lookups == nil || p.Bindings == nil {
			continue
		}
		e.finders[p.Policy] = newFinder(p.Policy, e.world.Lookups)
		for _, s := range e.finders[p.Policy].sets {
			if resource := s.lookup.Resource.GroupResource(); s.watched && !slices.Contains(e.watchedSets[resource], s) {
				e.watchedSets[resource] = append(e.watchedSets[resource], s)
			}
		}
	}
}

// LookupChanges counts the changes to what a policy looks up. While it stands still, so do the answers to its lookups.
func (e *Engine) LookupChanges(policy *policies.Policy) (changes uint64) {
	if f := e.finders[policy]; f != nil {
		for _, s := range f.sets {
			changes += s.generation.Load()
		}
	}
	return changes
}

// Find implements cel.Finder.
func (f *finder) Find(ctx context.Context, from cel.Inputs, q cel.Query) (found []ref.Val, examined int, err error) {
	if f.err != nil {
		return nil, 0, f.err
	}
	s := f.sets[slices.IndexFunc(f.policy.Lookups, func(l cel.Lookup) bool { return l.Includes(q.Resource, q.Namespace, q.Name) })]
	if !s.namespaced && q.Namespace != "" {
		return nil, 0, fmt.Errorf("%s have no namespace, so give '' for it", q.Resource.GroupResource())
	}
	r := from.(*inputs)
	if r.request.Notes != nil {
		r.request.Notes.read(s.partFor(q))
	} else if s.watched && !r.request.Stored {
		s.awaitWrites(ctx, q, r.request)
	}
	found = s.find(q)
	examined = len(found)
	if len(q.Labels) > 0 {
		found = withLabels(found, q.Labels)
	}
	if r.decision.traceLevel >= Reasons {
		r.decision.traceLookup(f.policy, q, found)
	}
	return found, examined, nil
}

func withLabels(objects []ref.Val, wanted map[string]string) (found []ref.Val) {
	for _, o := range objects {
		labels, matches := labelsOf(o.(*values.Map)), true
		for key, value := range wanted {
			if own, ok := labels.Text(key); !ok || own != value {
				matches = false
				break
			}
		}
		if matches {
			found = append(found, o)
		}
	}
	return found
}

// LookedUp is one lookup that a policy made.
type LookedUp struct {
	Policy, Call string
	// Found has the name, or namespace/name, of each object.
	Found []string
}

// maxTracedLookups keeps a lookup in a long loop from filling the trace.
const maxTracedLookups = 100

func (d *Decision) traceLookup(p *policies.Policy, q cel.Query, found []ref.Val) {
	call := q.String()
	if len(d.LookedUp) >= maxTracedLookups || slices.ContainsFunc(d.LookedUp, func(l LookedUp) bool { return l.Policy == p.Name && l.Call == call }) {
		return
	}
	d.LookedUp = append(d.LookedUp, LookedUp{p.Name, call, each(found, func(o ref.Val) string {
		metadata := o.(*values.Map).Map("metadata")
		namespace, _ := metadata.Text("namespace")
		name, _ := metadata.Text("name")
		return path.Join(namespace, name)
	})})
}

package registration

import (
	"fmt"
	"maps"
	"slices"

	"github.com/celgate/celgate/policies/match"
)

// failureMode is what kube-apiserver does when celgate does not answer. It is also the start of an entry's name.
type failureMode string

const (
	failClosed failureMode = "fail-closed"
	failOpen   failureMode = "fail-open"
	healing    failureMode = "healing" // The entry fails open, after a short timeout.
)

// maxWildcards bounds the time that finding the overlaps takes, which grows with their square.
const maxWildcards = 8000

// share is the requests that its targets match and its holes do not. They are all treated alike.
type share struct {
	entryOptions
	mode failureMode
	// byUser is set when some of the requests heal because of who makes them.
	byUser         bool
	targets, holes match.Set
}

// partition divides the routes' requests into disjoint shares, in a stable order. It gives up on too many wildcards.
//
// Once every overlap is a target of its own, each request has one narrowest target. That target is treated
// as all routes that cover it ask, and becomes a hole in each wider target that is treated otherwise.
func partition(routes map[match.Target][]entryOptions) (shares []*share, ok bool) {
	targets, ok := withOverlaps(routes)
	if !ok {
		return nil, false
	}
	byTreatment, owners := map[string]*share{}, map[match.Target]*share{}
	for _, t := range targets {
		s, treatment := treat(t, routes)
		if s == nil {
			continue
		}
		if byTreatment[treatment] == nil {
			byTreatment[treatment], shares = s, append(shares, s)
		}
		owners[t] = byTreatment[treatment]
		owners[t].targets[t] = true
	}
	for _, t := range targets {
		for wider := range t.Covering() {
			if owner := owners[wider]; owner != nil && owner != owners[t] {
				owner.holes[t] = true
			}
		}
	}
	return shares, true
}

// withOverlaps lists the routes' and the special targets, and all of their intersections.
func withOverlaps(routes map[match.Target][]entryOptions) (_ []match.Target, ok bool) {
	found, count := match.Set{}, 0
	pending := slices.Concat(slices.Collect(maps.Keys(routes)), healingTargets.Sorted(), match.Exempt.Sorted())
	wildcards := map[match.Target][]match.Target{} // The key is an operation and a scope, which never overlap.
	for ; len(pending) > 0; pending = pending[1:] {
		t := pending[0]
		if found[t] {
			continue
		}
		found[t] = true
		if !t.HasWildcard() {
			continue // Its only intersection is itself.
		}
		count++
		if count > maxWildcards || len(pending) > 10*maxWildcards {
			return nil, false
		}
		key := match.Target{Operation: t.Operation, Scope: t.Scope}
		for _, other := range wildcards[key] {
			if overlap, overlaps := t.Intersect(other); overlaps && !found[overlap] {
				pending = append(pending, overlap)
			}
		}
		wildcards[key] = append(wildcards[key], t)
	}
	return found.Sorted(), true
}

// treat gives an empty share that satisfies every route that covers a target, or nil if there is none. Equal treatments are the same text.
func treat(t match.Target, routes map[match.Target][]entryOptions) (_ *share, treatment string) {
	var covering []entryOptions
	underWildcard := false
	for wider := range t.Covering() {
		covering = append(covering, routes[wider]...)
		underWildcard = underWildcard || (len(routes[wider]) > 0 && (wider.Group == match.Any || wider.Resource == match.Any))
	}
	if len(covering) == 0 || match.Exempt.Covers(t) {
		return nil, ""
	}
	s := &share{entryOptions: combine(covering), mode: failOpen, targets: match.Set{}, holes: match.Set{}}
	switch {
	case healingTargets.Covers(t):
		s.mode, s.failsClosed = healing, false
	case s.failsClosed:
		s.mode = failClosed
	}
	// What a wildcard covers stays with it where it can, since each hole costs time.
	s.byUser = s.mode != healing && (mayBeWrittenByAPIServer(t) || coveredByAPIServers(t, routes))
	return s, fmt.Sprint(s.mode, s.runsOnce, s.byUser, underWildcard, s.unconverted, s.namespaces.labelSelector(), s.objects.labelSelector())
}

func coveredByAPIServers(t match.Target, routes map[match.Target][]entryOptions) bool {
	for wider := range t.Covering() {
		if len(routes[wider]) > 0 && mayBeWrittenByAPIServer(wider) {
			return true
		}
	}
	return false
}

package registration

import (
	"maps"
	"slices"
)

var (
	// healingTargets are what a cluster must write in order to bring celgate back.
	healingTargets = newTargetSet(
		targetsOfGroup("", "nodes", "nodes/status", "events"),
		targetsOfGroup("events.k8s.io", "events"),
		targetsOfGroup("coordination.k8s.io", "leases"),
	)
	// exemptTargets are outside all policies. Older servers send them to webhooks,
	// where the authorizer's own reviews would recurse.
	exemptTargets = newTargetSet(
		targetsOfGroup("authentication.k8s.io", "tokenreviews", "selfsubjectreviews"),
		targetsOfGroup("authorization.k8s.io", "subjectaccessreviews", "localsubjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews"),
	)
)

// failureMode is what kube-apiserver does when celgate does not answer. It is also the start of an entry's name.
type failureMode string

const (
	failClosed failureMode = "fail-closed"
	failOpen   failureMode = "fail-open"
	healing    failureMode = "healing" // fails open, and soon
)

// treatment is what the targets of one share have in common.
type treatment struct {
	mode     failureMode
	runsOnce bool
	selector string
	// underWildcard keeps other targets apart from those that may need matchConditions, which cost time on each request.
	underWildcard bool
}

// share is the requests that its targets match and its holes do not.
type share struct {
	treatment
	namespaces selector
	targets    targetSet
	holes      targetSet
}

// partition divides the claimed requests into disjoint shares, in a stable order.
//
// Once every overlap is a target of its own, each request has one narrowest target. That target is treated
// as all claims that cover it ask, and becomes a hole in each wider target that is treated otherwise.
func partition(all claims) []*share {
	targets := withOverlaps(all)
	var shares []*share
	byTreatment, owners := map[treatment]*share{}, map[target]*share{}
	for _, t := range targets {
		how, namespaces, claimed := treat(t, all)
		if !claimed || exemptTargets.covers(t) {
			continue
		}
		if byTreatment[how] == nil {
			byTreatment[how] = &share{how, namespaces, targetSet{}, targetSet{}}
			shares = append(shares, byTreatment[how])
		}
		owners[t] = byTreatment[how]
		owners[t].targets[t] = true
	}
	for _, t := range targets {
		for wider := range t.covering() {
			if owner := owners[wider]; owner != nil && owner != owners[t] {
				owner.holes[t] = true
			}
		}
	}
	return shares
}

// withOverlaps lists the claimed and the special targets, and all of their intersections.
func withOverlaps(all claims) []target {
	found := targetSet{}
	pending := slices.Concat(slices.Collect(maps.Keys(all)), slices.Collect(maps.Keys(healingTargets)), slices.Collect(maps.Keys(exemptTargets)))
	var wildcards []target
	for len(pending) > 0 {
		t := pending[0]
		pending = pending[1:]
		if found[t] {
			continue
		}
		found[t] = true
		if !t.hasWildcard() {
			continue // its only intersection is itself
		}
		for _, other := range wildcards {
			if overlap, overlaps := t.intersect(other); overlaps {
				pending = append(pending, overlap)
			}
		}
		wildcards = append(wildcards, t)
	}
	return slices.SortedFunc(maps.Keys(found), compareTargets)
}

// treat finds the treatment that satisfies every claim on a target.
func treat(t target, all claims) (how treatment, namespaces selector, claimed bool) {
	how.mode = failOpen
	var selectors []selector
	for wider := range t.covering() {
		for _, c := range all[wider] {
			selectors = append(selectors, c.namespaces)
			how.runsOnce = how.runsOnce || c.runsOnce
			how.underWildcard = how.underWildcard || wider.hasWildcard()
			if c.failsClosed {
				how.mode = failClosed
			}
		}
	}
	if len(selectors) == 0 {
		return treatment{}, nil, false
	}
	if healingTargets.covers(t) {
		how.mode = healing
	}
	namespaces = widest(selectors)
	how.selector = namespaces.labelSelector().String()
	return how, namespaces, true
}

package registration

import (
	"maps"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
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
	// uninstallTargets include the deletion of the configurations' owner, which must work whatever is left of celgate.
	uninstallTargets = newTargetSet(targetsOf(v1.RuleWithOperations{
		Operations: []v1.OperationType{v1.Delete},
		Rule: v1.Rule{
			APIGroups: []string{rbacv1.GroupName}, APIVersions: []string{wildcard},
			Resources: []string{"clusterroles", "clusterrolebindings"}, Scope: new(v1.ClusterScope),
		},
	}))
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
	// mayNeedConditions keeps other targets away from matchConditions, which cost time on each request.
	mayNeedConditions bool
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
	var covering []claim
	for wider := range t.covering() {
		covering = append(covering, all[wider]...)
		how.mayNeedConditions = how.mayNeedConditions || (len(all[wider]) > 0 && wider.hasWildcard())
	}
	if len(covering) == 0 {
		return treatment{}, nil, false
	}
	c := combine(covering)
	how.mode, how.runsOnce = failOpen, c.runsOnce
	how.mayNeedConditions = how.mayNeedConditions || uninstallTargets.covers(t)
	if c.failsClosed {
		how.mode = failClosed
	}
	if healingTargets.covers(t) {
		how.mode = healing
	}
	how.selector = c.namespaces.labelSelector().String()
	return how, c.namespaces, true
}

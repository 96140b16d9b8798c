package replica

import (
	"maps"
	"slices"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/store"
)

// step is some policies, what they read, and what must be registered before they go into effect. It is immutable.
type step struct {
	revision *store.Revision
	view     *cluster.View
	claims   map[policies.ID]policyClaims
	need     registration.Need
}

// policyClaims is what one policy asks for, and all that this follows from.
type policyClaims struct {
	registration.Claims
	policy     *policies.Joined
	conditions registration.Conditions
}

func (c policyClaims) isFor(policy *policies.Joined, conditions registration.Conditions) bool {
	return c.policy != nil && c.policy.Policy == policy.Policy && c.conditions == conditions &&
		slices.Equal(c.policy.Bindings, policy.Bindings) && slices.Equal(c.policy.Exceptions, policy.Exceptions)
}

func (s *step) decidesLike(revision *store.Revision, view *cluster.View) bool {
	return s.revision.Hash == revision.Hash && s.view.Same(view)
}

// stepper makes the steps of one round, from those of the last where it can.
type stepper struct {
	*Replica
	known, made []*step
}

func (s *stepper) to(revision *store.Revision) *step {
	next := &step{revision: revision, view: s.mirror.View(revision.Set)}
	known := slices.Concat(s.made, s.known)
	s.made = append(s.made, next)
	if i := slices.IndexFunc(known, func(k *step) bool { return k.decidesLike(revision, next.view) }); i >= 0 {
		next.claims, next.need = known[i].claims, known[i].need
		return next
	}
	var earlier map[policies.ID]policyClaims
	if len(known) > 0 {
		earlier = known[0].claims
	}
	next.claims = make(map[policies.ID]policyClaims, len(revision.Set.Policies))
	versions := next.view.World().Versions
	for _, policy := range revision.Set.Policies {
		conditions := registration.Conditions{Versions: versions, Observe: s.Settings.Observe, Unserved: next.view.Faults[policy.ID()].Unserved}
		claims := earlier[policy.ID()]
		if !claims.isFor(policy, conditions) {
			claims = policyClaims{registration.ClaimsOf(policy, conditions), policy, conditions}
		}
		next.claims[policy.ID()] = claims
	}
	next.need = s.Registration.PolicyNeed(next.claimsWithout(nil))
	return next
}

func (s *step) claimsWithout(omitted map[policies.ID]bool) registration.Claims {
	all := make([]registration.Claims, 0, len(s.claims))
	for id, claims := range s.claims {
		if !omitted[id] {
			all = append(all, claims.Claims)
		}
	}
	return registration.Join(all...)
}

// uncovered lists the policies of whose requests some do not reach celgate.
func (s *step) uncovered(coverage registration.Coverage) map[policies.ID]bool {
	ids := map[policies.ID]bool{}
	for id, claims := range s.claims {
		if !coverage.Covers(claims.Claims) {
			ids[id] = true
		}
	}
	return ids
}

// without asks nothing for a refused policy that had no earlier version to go back to. Its rules would block all others.
func (s *step) without(refused map[policies.ID]bool, coverage registration.Coverage, options registration.Options) *step {
	maps.DeleteFunc(refused, func(id policies.ID, _ bool) bool { return coverage.Covers(s.claims[id].Claims) })
	if len(refused) == 0 {
		return s
	}
	reduced := *s
	reduced.claims = maps.Clone(s.claims)
	maps.DeleteFunc(reduced.claims, func(id policies.ID, _ policyClaims) bool { return refused[id] })
	reduced.need = options.PolicyNeed(reduced.claimsWithout(nil))
	return &reduced
}

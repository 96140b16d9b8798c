package replica

import (
	"maps"
	"reflect"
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
	routes   map[policies.ID]policyRoutes
	spec     registration.Spec
}

// policyRoutes is what one policy asks for, and all that this follows from.
type policyRoutes struct {
	registration.Routes
	policy     *policies.Joined
	conditions registration.Conditions
}

func (c policyRoutes) isFor(policy *policies.Joined, conditions registration.Conditions) bool {
	return c.policy != nil && c.conditions == conditions && c.policy.IsLike(policy)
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
		next.routes, next.spec = known[i].routes, known[i].spec
		return next
	}
	var earlier map[policies.ID]policyRoutes
	if len(known) > 0 {
		earlier = known[0].routes
	}
	next.routes = make(map[policies.ID]policyRoutes, len(revision.Set.Policies))
	versions, same := next.view.World().Versions, len(known) > 0 && len(earlier) == len(revision.Set.Policies)
	for _, policy := range revision.Set.Policies {
		conditions := registration.Conditions{Versions: versions, Observe: s.Settings.Observe, Unserved: next.view.Faults[policy.ID()].Unserved}
		routes, existed := earlier[policy.ID()]
		if !routes.isFor(policy, conditions) {
			fresh := registration.RoutesOf(policy, conditions)
			same = same && existed && reflect.DeepEqual(fresh, routes.Routes)
			routes = policyRoutes{fresh, policy, conditions}
		}
		next.routes[policy.ID()] = routes
	}
	if same { // Most changes are to expressions.
		next.spec = known[0].spec
	} else {
		next.spec = s.Registration.PolicySpec(next.routesWithout(nil))
	}
	return next
}

func (s *step) routesWithout(omitted map[policies.ID]bool) registration.Routes {
	all := make([]registration.Routes, 0, len(s.routes))
	for id, routes := range s.routes {
		if !omitted[id] {
			all = append(all, routes.Routes)
		}
	}
	return registration.Join(all...)
}

// uncovered lists the policies of whose requests some do not reach celgate.
func (s *step) uncovered(coverage registration.Coverage) map[policies.ID]bool {
	ids := map[policies.ID]bool{}
	for id, routes := range s.routes {
		if !coverage.Covers(routes.Routes) {
			ids[id] = true
		}
	}
	return ids
}

// without asks nothing for a refused policy that had no earlier version to go back to. Its rules would block all others.
func (s *step) without(refused map[policies.ID]bool, coverage registration.Coverage, options registration.Options) *step {
	maps.DeleteFunc(refused, func(id policies.ID, _ bool) bool { return coverage.Covers(s.routes[id].Routes) })
	if len(refused) == 0 {
		return s
	}
	reduced := *s
	reduced.routes = maps.Clone(s.routes)
	maps.DeleteFunc(reduced.routes, func(id policies.ID, _ policyRoutes) bool { return refused[id] })
	reduced.spec = options.PolicySpec(reduced.routesWithout(nil))
	return &reduced
}

package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/policies"
)

// Preview warns of what would go wrong if a ConfigMap with these policies were stored: names that others use,
// exceptions from policies that do not exist, and params that cannot be read. Any goroutine may call it.
func (m *Mirror) Preview(ctx context.Context, cm *corev1.ConfigMap, own policies.Set) (warnings []string) {
	candidate := PolicyMap{ConfigMap: cm, Live: &Version{set: own}}
	all := slices.DeleteFunc(slices.Clone(*m.latest.Load()), func(other PolicyMap) bool { return other.ConfigMap.Name == cm.Name })
	all = append(all, candidate)
	slices.SortFunc(all, byAge)
	set, conflicts := merge(all)
	for _, c := range conflicts {
		if c.older == cm.Name || c.newer == cm.Name {
			warnings = append(warnings, c.String())
		}
	}

	warnings = append(warnings, unknownPolicies(own.Exceptions, policyNamesOf(set))...)

	served := m.discovery.current.Load()
	bound, scopes, mentioned := paramRefsOf(set), scopesOf(set, served), candidate.Live.policyNames()
	asked := map[scope]bool{}
	for _, policy := range set.Policies {
		if bound[policy] == nil || !mentioned[phasedName{policy.Phase, policy.Name}] {
			continue
		}
		if _, found := served.resources[gvkOf(*policy.ParamKind)]; !found {
			warnings = append(warnings, unservedKind(policy))
		}
		for _, s := range scopes[policy] {
			if asked[s] {
				continue
			}
			asked[s] = true
			// Advice that cannot be had is no reason to refuse the ConfigMap.
			if allowed, err := m.clients.Has(ctx, s.right()); err == nil && !allowed {
				warnings = append(warnings, forbiddenScope(policy, s))
			}
		}
	}
	return warnings
}

package lint

import (
	"fmt"
	"slices"

	"github.com/celgate/celgate/policies/match"
)

// neverMatches finds a rule for what Kubernetes shows to no policy, and a binding whose rules have nothing in common with its policy's.
func neverMatches(g *group) (all []advice) {
	if g.policy == nil {
		return nil
	}
	var matched []match.Target
	for i, rule := range g.policy.Match.ResourceRules {
		targets := match.TargetsOf(rule.RuleWithOperations)
		if len(targets) > 0 && !slices.ContainsFunc(targets, func(t match.Target) bool { return !match.Exempt.Covers(t) }) {
			all = append(all, adviceAt(wholeField(fmt.Sprintf("spec.matchConstraints.resourceRules[%d].resources[0]", i)),
				"no policy applies to %s, so that a cluster cannot be locked out; guard them with RBAC", rule.Resources[0]))
		}
		matched = append(matched, targets...)
	}
	for _, b := range g.bindings {
		if b.Match == nil || len(b.Match.ResourceRules) == 0 {
			continue
		}
		bound := match.Set{}
		for _, rule := range b.Match.ResourceRules {
			for _, t := range match.TargetsOf(rule.RuleWithOperations) {
				bound[t.InVersion(match.Any)] = true
			}
		}
		// Events are served by two groups, and match in both.
		if !slices.ContainsFunc(matched, func(t match.Target) bool { return len(bound.Intersect(t)) > 0 || t.Resource == "events" }) && unknownResource(g) == nil {
			all = append(all, adviceAt(wholeField("spec.matchResources.resourceRules"),
				"a request must match both the policy and the binding, and none does; a binding can only narrow its policy's rules").about(b))
		}
	}
	return all
}

package registration

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

// route is one way for requests to reach a policy.
type route struct {
	sent        target
	convertedTo schema.GroupVersionResource // empty when the policy takes them as sent
}

// routesOf lists the requests that a policy's rules may match.
func routesOf(policy *policies.Policy, families [][]schema.GroupVersionResource) []route {
	var routes []route
	matchedAsSent := wholeTargets(policy.Match.ResourceRules)
	for _, rule := range policy.Match.ResourceRules {
		for _, named := range targetsOf(rule.RuleWithOperations) {
			routes = append(routes, route{sent: named})
			for _, r := range equivalentRoutes(named, policy.Match, families) {
				if !matchedAsSent.covers(r.sent) {
					routes = append(routes, r)
				}
			}
		}
	}
	excluded := wholeTargets(policy.Match.ExcludeResourceRules)
	return slices.DeleteFunc(routes, func(r route) bool {
		return excluded.covers(r.sent) || (policy.Phase == policies.Mutating && r.sent.operation == v1.Delete)
	})
}

// equivalentRoutes lists the requests that match a target only under another of their resource's names.
func equivalentRoutes(named target, match *v1.MatchResources, families [][]schema.GroupVersionResource) []route {
	if match.MatchPolicy == nil || *match.MatchPolicy == v1.Exact {
		return nil
	}
	var routes []route
	for _, family := range families {
		for _, to := range family {
			if !named.includes(to) {
				continue
			}
			for _, from := range family {
				if !named.includes(from) {
					routes = append(routes, route{named.at(from), to})
				}
			}
		}
	}
	return routes
}

// boundTargets gives the requests that a binding's rules may match.
func boundTargets(match *v1.MatchResources, families [][]schema.GroupVersionResource) targetSet {
	if len(match.ResourceRules) == 0 {
		return everything
	}
	bound := targetSet{}
	for _, rule := range match.ResourceRules {
		for _, named := range targetsOf(rule.RuleWithOperations) {
			bound[named] = true
			for _, r := range equivalentRoutes(named, match, families) {
				bound[r.sent] = true
			}
		}
	}
	return bound
}

var everything = newTargetSet(targetsOfGroup(wildcard, "*/*"))

// wholeTargets gives the requests that rules match whatever the object's name.
func wholeTargets(rules []v1.NamedRuleWithOperations) targetSet {
	whole := targetSet{}
	for _, rule := range rules {
		if len(rule.ResourceNames) == 0 {
			for _, t := range targetsOf(rule.RuleWithOperations) {
				whole[t] = true
			}
		}
	}
	return whole
}

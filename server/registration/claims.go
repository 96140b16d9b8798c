package registration

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

// Demand is policies that must be reached, with what is known of their cluster.
type Demand struct {
	Set policies.Set
	// Families has a list for each resource that is served under several names.
	Families [][]schema.GroupVersionResource
	// BrokenParams holds the param kinds that cannot be read.
	BrokenParams map[v1.ParamKind]bool
}

// claim is what one bound policy asks of the entry that takes its requests.
type claim struct {
	namespaces  selector
	failsClosed bool
	runsOnce    bool // a mutating policy that must not be invoked again
}

type claims map[target][]claim

// phaseClaims holds all claims of a phase.
type phaseClaims struct {
	asSent claims
	// converted is keyed by the name that policies want a request converted to.
	converted map[schema.GroupVersionResource]*conversion
}

type conversion struct {
	claims claims
	from   map[schema.GroupVersionResource]bool
}

func collectClaims(phase policies.Phase, demands []Demand) phaseClaims {
	all := phaseClaims{asSent: claims{}, converted: map[schema.GroupVersionResource]*conversion{}}
	for _, demand := range demands {
		bindings := map[string][]*policies.Binding{}
		for _, binding := range demand.Set.Bindings {
			if binding.Phase == phase {
				bindings[binding.PolicyName] = append(bindings[binding.PolicyName], binding)
			}
		}
		for _, policy := range demand.Set.Policies {
			if policy.Phase == phase {
				all.addPolicy(policy, bindings[policy.Name], demand)
			}
		}
	}
	return all
}

func (p phaseClaims) addPolicy(policy *policies.Policy, bindings []*policies.Binding, demand Demand) {
	routes := routesOf(policy, demand.Families)
	for _, binding := range bindings {
		match := binding.Match
		// A policy's configuration error is raised before any binding is matched.
		if match == nil || (policy.ParamKind != nil && demand.BrokenParams[*policy.ParamKind]) {
			match = &v1.MatchResources{}
		}
		c := claim{
			namespaces:  selector{}.and(policy.Match.NamespaceSelector).and(match.NamespaceSelector),
			failsClosed: canDenyOnFailure(policy, binding),
			runsOnce:    policy.Phase == policies.Mutating && policy.ReinvocationPolicy != v1.IfNeededReinvocationPolicy,
		}
		bound, excluded := boundTargets(match, demand.Families), wholeTargets(match.ExcludeResourceRules)
		for _, r := range routes {
			for _, sent := range bound.intersect(r.sent) {
				if !excluded.covers(sent) {
					p.add(route{sent, r.convertedTo}, c)
				}
			}
		}
	}
}

func (p phaseClaims) add(r route, c claim) {
	if r.convertedTo.Empty() {
		p.asSent[r.sent] = append(p.asSent[r.sent], c)
		return
	}
	to := p.converted[r.convertedTo]
	if to == nil {
		to = &conversion{claims: claims{}, from: map[schema.GroupVersionResource]bool{}}
		p.converted[r.convertedTo] = to
	}
	received := r.sent.at(r.convertedTo)
	to.claims[received] = append(to.claims[received], c)
	to.from[schema.GroupVersionResource{Group: r.sent.group, Version: r.sent.version, Resource: r.sent.resource}] = true
}

// canDenyOnFailure reports whether an outage must deny. Errors in params and in audit annotations
// deny even under a binding that only warns or audits.
func canDenyOnFailure(policy *policies.Policy, binding *policies.Binding) bool {
	return policy.FailurePolicy == v1.Fail &&
		(policy.Phase == policies.Mutating || slices.Contains(binding.Actions, v1.Deny) ||
			policy.ParamKind != nil || len(policy.AuditAnnotations) > 0)
}

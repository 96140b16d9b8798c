package registration

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// Demand is policies that must be reached, with what is known of their cluster.
type Demand struct {
	Set policies.Set
	// Families has a list for each resource that is served under several names.
	Families [][]schema.GroupVersionResource
	// BrokenParams holds the param kinds that cannot be read.
	BrokenParams map[v1.ParamKind]bool
	// Observe says that no policy denies.
	Observe bool
}

// claim is what one bound policy asks of the entry that takes its requests.
type claim struct {
	namespaces  selector
	failsClosed bool
	runsOnce    bool // a mutating policy that must not be invoked again
}

type claims map[target][]claim

var podCreation = target{version: "v1", resource: "pods", operation: v1.Create, scope: v1.NamespacedScope}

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

func collectClaims(phase policies.Phase, needs []Need) phaseClaims {
	all := phaseClaims{asSent: claims{}, converted: map[schema.GroupVersionResource]*conversion{}}
	for _, need := range needs {
		for _, c := range need.Claims {
			if c.Phase == phase {
				all.add(c.route(), c.claim())
			}
		}
	}
	return all
}

// routeClaims holds what the policies of one demand ask of each route.
type routeClaims map[route][]claim

func claimsOf(phase policies.Phase, demand Demand) routeClaims {
	type phasedName struct {
		phase policies.Phase
		name  string
	}
	bindings, exceptions := map[phasedName][]*policies.Binding{}, map[string][]*policies.Exception{}
	for _, binding := range demand.Set.Bindings {
		name := phasedName{binding.Phase, binding.PolicyName}
		bindings[name] = append(bindings[name], binding)
	}
	for _, exception := range demand.Set.Exceptions {
		for _, name := range exception.PolicyNames {
			exceptions[name] = append(exceptions[name], exception)
		}
	}
	all := routeClaims{}
	for _, policy := range demand.Set.Policies {
		var routes []route
		var workloads targetSet
		if policy.Phase == phase {
			routes = routesOf(policy, demand.Families)
		}
		if phase == policies.Validating { // workloads are only validated, whatever the policy on their Pods does
			workloads = wholeTargets(append(engine.WorkloadRules(policy), engine.LookalikeRules(policy, exceptions[policy.Name])...))
		}
		if len(routes)+len(workloads) > 0 {
			all.addPolicy(policy, bindings[phasedName{policy.Phase, policy.Name}], routes, workloads, demand)
		}
	}
	return all
}

// combine gives the one claim that satisfies all the given ones.
func combine(all []claim) (combined claim) {
	var selectors []selector
	for _, c := range all {
		selectors = append(selectors, c.namespaces)
		combined.failsClosed = combined.failsClosed || c.failsClosed
		combined.runsOnce = combined.runsOnce || c.runsOnce
	}
	combined.namespaces = widest(selectors)
	return combined
}

func (p routeClaims) addPolicy(policy *policies.Policy, bindings []*policies.Binding, routes []route, workloads targetSet, demand Demand) {
	for _, binding := range bindings {
		match := binding.Match
		// A policy's configuration error is raised before any binding is matched.
		if match == nil || (policy.ParamKind != nil && demand.BrokenParams[*policy.ParamKind]) {
			match = &v1.MatchResources{}
		}
		c := claim{
			namespaces:  selector{}.and(policy.Match.NamespaceSelector).and(match.NamespaceSelector),
			failsClosed: !demand.Observe && !policy.Observe() && canDenyOnFailure(policy, binding),
			runsOnce:    policy.Phase == policies.Mutating && policy.ReinvocationPolicy != v1.IfNeededReinvocationPolicy,
		}
		bound, excluded := boundTargets(match, demand.Families), wholeTargets(match.ExcludeResourceRules)
		if len(bound.intersect(podCreation)) > 0 && !excluded.covers(podCreation) {
			// The binding is matched against the Pod that a workload would create, not against the workload.
			for t := range workloads {
				p[route{sent: t}] = append(p[route{sent: t}], claim{namespaces: c.namespaces, failsClosed: c.failsClosed})
			}
		}
		for _, r := range routes {
			for _, sent := range bound.intersect(r.sent) {
				if !excluded.covers(sent) {
					claimed := route{sent, r.convertedTo}
					p[claimed] = append(p[claimed], c)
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

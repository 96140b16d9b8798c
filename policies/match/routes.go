package match

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// Route is one way for requests to reach a policy.
type Route struct {
	// Sent is the requests as clients make them.
	Sent Target
	// ConvertedTo is the name under which the policy wants them. It is empty when the policy takes them as sent.
	ConvertedTo schema.GroupVersionResource
	// Unconverted lists the versions of Sent, beside that of ConvertedTo, which the policy takes as they are.
	Unconverted []string
	// ForTemplate is set when the policy judges the Pod that the object would create, and not the object.
	ForTemplate bool
}

// Versions lists the served names of a resource, itself included.
type Versions interface {
	Equivalents(resource schema.GroupVersionResource) []schema.GroupVersionResource
}

// Reach is the requests that one policy's own rules match.
type Reach struct {
	routes    []Route
	workloads []*kinds.Workload
	versions  Versions
}

// ReachOf asks versions only about built-in resources. A custom one may gain a version at any moment, so it is always taken to have others.
func ReachOf(policy *policies.Joined, versions Versions) Reach {
	reach := Reach{workloads: templateWorkloads(policy), versions: versions}
	asSent, excluded := wholeTargets(policy.Match.ResourceRules), wholeTargets(policy.Match.ExcludeResourceRules)
	var named []Target
	var namedVersions []string
	for _, rule := range policy.Match.ResourceRules {
		named, namedVersions = append(named, TargetsOf(rule.RuleWithOperations)...), append(namedVersions, rule.APIVersions...)
	}
	slices.Sort(namedVersions)
	namedVersions = slices.Compact(namedVersions)
	for _, t := range named {
		routes := []Route{{Sent: t}}
		for _, r := range reach.conversions(t, policy.Match) {
			r.Unconverted = slices.DeleteFunc(slices.Clone(namedVersions), func(v string) bool { return v == t.Version || !asSent.Covers(r.Sent.InVersion(v)) })
			if !asSent.Covers(r.Sent) {
				routes = append(routes, r)
			}
		}
		if !t.IsExempt(policy.Phase) && !excluded.Covers(t) {
			reach.routes = append(reach.routes, routes...)
		}
	}
	return reach
}

// Through gives the routes that a binding's rules, which may be nil, leave open.
func (reach Reach) Through(binding *v1.MatchResources) (routes []Route) {
	bound, excluded := everything, Set(nil)
	if binding != nil {
		bound, excluded = reach.boundTargets(binding), wholeTargets(binding.ExcludeResourceRules)
	}
	for _, r := range reach.routes {
		for _, sent := range bound.Intersect(r.Sent) {
			if narrowed, needed := reach.narrow(r, sent); needed && !excluded.Covers(sent) && !Exempt.Covers(sent) {
				routes = append(routes, narrowed)
			}
		}
	}
	// The binding is matched against the Pod that a workload would create, not against the workload.
	if !bound.Covers(PodCreation) || excluded.Covers(PodCreation) {
		return routes
	}
	for _, w := range reach.workloads {
		write := PodCreation.At(w.GroupVersionResource())
		for _, write.Operation = range []v1.OperationType{v1.Create, v1.Update} {
			routes = append(routes, Route{Sent: write, ForTemplate: true})
		}
	}
	return routes
}

// narrow keeps a route to some of its requests, and reports whether they can still need it.
func (reach Reach) narrow(r Route, sent Target) (_ Route, needed bool) {
	if r.ConvertedTo.Empty() || r.ConvertedTo.Group != r.Sent.Group {
		r.Sent = sent
		return r, true
	}
	r.Sent, r.ConvertedTo.Group, r.ConvertedTo.Resource = sent, sent.Group, sent.Resource
	return r, sent.Version != r.ConvertedTo.Version && reach.mayHaveOtherVersions(r.ConvertedTo)
}

// Events are the only resource that is served by two groups.
const eventResource = "events"

var otherEventGroup = map[string]string{"": "events.k8s.io", "events.k8s.io": ""}

// conversions lists the requests that match a target only under another of their resource's names.
func (reach Reach) conversions(t Target, match *v1.MatchResources) []Route {
	other, servesEvents := otherEventGroup[t.Group]
	switch {
	case !IsEquivalent(match):
	case servesEvents && (t.Resource == eventResource || t.Resource == Any) && (t.Version == "v1" || t.Version == Any):
		sent := t.At(schema.GroupVersionResource{Group: other, Version: "v1", Resource: eventResource})
		return []Route{{Sent: sent, ConvertedTo: schema.GroupVersionResource{Group: t.Group, Version: "v1", Resource: eventResource}}}
	case t.Version != Any && reach.mayHaveOtherVersions(t.GroupVersionResource()):
		return []Route{{Sent: t.InVersion(Any), ConvertedTo: t.GroupVersionResource()}}
	}
	return nil
}

func (reach Reach) mayHaveOtherVersions(resource schema.GroupVersionResource) bool {
	if _, servesEvents := otherEventGroup[resource.Group]; servesEvents {
		return false
	}
	return !kinds.Builtin().Serves(resource.GroupResource()) || len(reach.versions.Equivalents(resource)) > 1
}

var everything = NewSet(InGroup(Any, "*/*"))

// boundTargets gives the requests that a binding's rules may match.
func (reach Reach) boundTargets(binding *v1.MatchResources) Set {
	if len(binding.ResourceRules) == 0 {
		return everything
	}
	bound := Set{}
	for _, rule := range binding.ResourceRules {
		for _, t := range TargetsOf(rule.RuleWithOperations) {
			bound[t] = true
			for _, r := range reach.conversions(t, binding) {
				bound[r.Sent] = true
			}
		}
	}
	return bound
}

// wholeTargets gives the requests that rules match whatever the object's name.
func wholeTargets(rules []v1.NamedRuleWithOperations) Set {
	whole := Set{}
	for _, rule := range rules {
		if len(rule.ResourceNames) == 0 {
			for _, t := range TargetsOf(rule.RuleWithOperations) {
				whole[t] = true
			}
		}
	}
	return whole
}

// PodCreation is the request that a Pod template stands for.
var PodCreation = Target{Version: "v1", Resource: "pods", Operation: v1.Create, Scope: v1.NamespacedScope}

// templateWorkloads are the kinds whose Pod templates a policy judges.
func templateWorkloads(policy *policies.Joined) []*kinds.Workload {
	if policy.PodTemplates() {
		return policy.Workloads
	}
	return Lookalikes(policy)
}

// Lookalikes are the kinds whose Pods could borrow one of the policy's exceptions by their owner's name alone:
// a ReplicaSet that is named like one of a Deployment's, or a Job like one of a CronJob's.
func Lookalikes(policy *policies.Joined) (all []*kinds.Workload) {
	for _, w := range kinds.Workloads {
		names := func(e *policies.Exception) bool {
			return e.Match != nil && slices.ContainsFunc(e.Match.ResourceRules, func(rule v1.NamedRuleWithOperations) bool {
				return namesOnly(rule, w.GroupVersionResource())
			})
		}
		if w.Child != nil && slices.ContainsFunc(policy.Exceptions, names) && policy.MatchesPodCreation() {
			all = append(all, w.Child)
		}
	}
	return all
}

// namesOnly tells a rule for the creation of a workload from one that takes its Pods anyway.
func namesOnly(rule v1.NamedRuleWithOperations, workload schema.GroupVersionResource) bool {
	targets := NewSet(TargetsOf(rule.RuleWithOperations))
	return targets.Covers(PodCreation.At(workload)) && (len(rule.ResourceNames) > 0 || !targets.Covers(PodCreation))
}

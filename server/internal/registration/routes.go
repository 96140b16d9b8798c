package registration

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
)

// route is some requests of one phase, and the name that policies want them converted to, if any.
type route struct {
	phase       policies.Phase
	sent        match.Target
	convertedTo schema.GroupVersionResource
}

// entryOptions are what policies ask of the entry that takes a route's requests.
type entryOptions struct {
	namespaces, objects selector
	failsClosed         bool
	runsOnce            bool     // A mutating policy must not be invoked again.
	unconverted         []string // In these versions, which are sorted, a request needs no converted call.
}

// Routes says which requests some policies must get, and through what sort of entry. It is immutable.
type Routes map[route]entryOptions

// combine gives the options that satisfy all the given ones.
func combine(all []entryOptions) entryOptions {
	if len(all) == 1 {
		return all[0]
	}
	combined := entryOptions{unconverted: slices.Clone(all[0].unconverted)}
	var namespaces, objects []selector
	for _, c := range all {
		namespaces, objects = append(namespaces, c.namespaces), append(objects, c.objects)
		combined.failsClosed = combined.failsClosed || c.failsClosed
		combined.runsOnce = combined.runsOnce || c.runsOnce
		combined.unconverted = slices.DeleteFunc(combined.unconverted, func(version string) bool { return !slices.Contains(c.unconverted, version) })
	}
	combined.namespaces, combined.objects = widest(namespaces), widest(objects)
	return combined
}

// routeLists collects the options of each route, to be combined once all are there.
type routeLists map[route][]entryOptions

func (l routeLists) combined() Routes {
	routes := make(Routes, len(l))
	for r, all := range l {
		routes[r] = combine(all)
	}
	return routes
}

// Join gives the routes that satisfy all the given ones.
func Join(all ...Routes) Routes {
	lists := routeLists{}
	for _, routes := range all {
		for r, c := range routes {
			lists[r] = append(lists[r], c)
		}
	}
	return lists.combined()
}

// Conditions are what a policy's routes depend on, beside the policy.
type Conditions struct {
	Versions match.Versions
	// Observe says that no policy denies.
	Observe bool
	// Unserved says that the policy's param kind is missing, an error that is raised before any binding is matched.
	Unserved bool
}

// RoutesOf gives what one policy asks for. A generator asks for nothing, since it works from stored objects.
func RoutesOf(policy *policies.Joined, conditions Conditions) Routes {
	if policy.Phase == policies.Generating {
		return nil
	}
	lists, reach := routeLists{}, match.ReachOf(policy, conditions.Versions)
	for _, binding := range policy.Bindings {
		bound := binding.Match
		if bound == nil || conditions.Unserved {
			bound = &v1.MatchResources{}
		}
		c := entryOptions{
			namespaces:  selector{}.and(policy.Match.NamespaceSelector).and(bound.NamespaceSelector),
			objects:     selector{}.and(policy.Match.ObjectSelector),
			failsClosed: !conditions.Observe && !policy.Observe() && canDenyOnFailure(policy.Policy, binding),
			runsOnce:    policy.Phase == policies.Mutating && policy.ReinvocationPolicy != v1.IfNeededReinvocationPolicy,
		}
		// The two object selectors cannot be joined: one may select the old object of an update, and the other the new.
		if len(c.objects) == 0 {
			c.objects = selector{}.and(bound.ObjectSelector)
		}
		for _, r := range reach.Through(bound) {
			key, own := route{policy.Phase, r.Sent, r.ConvertedTo}, c
			own.unconverted = r.Unconverted
			if r.ForTemplate { // Workloads are only validated, and their labels are not their Pods'.
				key.phase, own.objects, own.runsOnce = policies.Validating, nil, false
			}
			lists[key] = append(lists[key], own)
		}
	}
	return lists.combined()
}

// canDenyOnFailure reports whether an outage must deny. Errors in params and in audit annotations
// deny even under a binding that only warns or audits.
func canDenyOnFailure(policy *policies.Policy, binding *policies.Binding) bool {
	return policy.FailurePolicy == v1.Fail &&
		(policy.Phase == policies.Mutating || slices.Contains(binding.Actions, v1.Deny) ||
			policy.ParamKind != nil || len(policy.AuditAnnotations) > 0)
}

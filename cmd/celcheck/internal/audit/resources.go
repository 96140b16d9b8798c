package audit

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// resource is one served version of a kind, and the operation that its objects are judged under.
type resource struct {
	schema.GroupVersionResource
	kind       string
	namespaced bool
	operation  string
}

func (r resource) matches(rule v1.NamedRuleWithOperations) bool {
	namespace := ""
	if r.namespaced {
		namespace = "some"
	}
	attributes := admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, namespace, "", r.GroupVersionResource, "", admission.Operation(r.operation), nil, false, nil)
	return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: attributes}).Matches()
}

// selectedBy looks only at the rules: whatever depends on an object is left to the engine.
func (r resource) selectedBy(match *v1.MatchResources) bool {
	if match == nil {
		return true
	}
	excluded := slices.ContainsFunc(match.ExcludeResourceRules, func(rule v1.NamedRuleWithOperations) bool {
		return len(rule.ResourceNames) == 0 && r.matches(rule)
	})
	return !excluded && (len(match.ResourceRules) == 0 || slices.ContainsFunc(match.ResourceRules, r.matches))
}

// versionFor picks the one version, of those of a stored resource, in which a policy should see its objects.
// It gives -1 when the policy, or each of its bindings, leaves the resource alone.
func versionFor(policy *policies.Joined, versions []resource) int {
	bound := slices.ContainsFunc(policy.Bindings, func(b *policies.Binding) bool {
		return slices.ContainsFunc(versions, func(r resource) bool { return r.selectedBy(b.Match) })
	})
	if !bound {
		return -1
	}
	return slices.IndexFunc(versions, func(r resource) bool { return r.selectedBy(policy.Match) })
}

var podCreation = []resource{{schema.GroupVersionResource{Version: "v1", Resource: "pods"}, "Pod", true, string(admission.Create)}}

func judgesTemplates(policy *policies.Joined, r resource) bool {
	return policy.PodTemplates() && kinds.WorkloadAt(r.GroupVersionResource) != nil && r.operation != string(admission.Delete) && versionFor(policy, podCreation) >= 0
}

// narrow gives the set for listing versions[index], and those of its policies that need the listing.
// A policy that is for other resources stays in, since Pod mutations bear on workloads.
func narrow(set policies.Set, versions []resource, index int, validateOnly bool) (narrowed policies.Set, needing []*policies.Joined) {
	narrowed = set.Only(func(policy *policies.Joined) bool {
		picked := versionFor(policy, versions)
		if picked >= 0 && (picked != index || (validateOnly && policy.Phase == policies.Mutating)) {
			return false
		}
		if picked == index || judgesTemplates(policy, versions[index]) {
			needing = append(needing, policy)
		}
		return true
	})
	return narrowed, needing
}

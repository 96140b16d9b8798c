package match

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"github.com/celgate/celgate/policies"
)

// Request returns the target for one operation on one resource or subresource.
func Request(resource schema.GroupVersionResource, subresource, operation string, namespaced bool) Target {
	t := Target{Subresource: subresource, Operation: v1.OperationType(operation), Scope: v1.ClusterScope}
	if namespaced {
		t.Scope = v1.NamespacedScope
	}
	return t.At(resource)
}

// Matches asks kube-apiserver's own matcher, which does not look at resourceNames. A target of any version matches a rule of any version.
func (t Target) Matches(rule v1.NamedRuleWithOperations) bool {
	if t.Version == Any {
		rule.APIVersions = []string{Any}
	}
	namespace := ""
	if t.Scope == v1.NamespacedScope {
		namespace = "some"
	}
	request := admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, namespace, "", t.GroupVersionResource(), t.Subresource, admission.Operation(t.Operation), nil, false, nil)
	return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: request}).Matches()
}

// SelectedBy reports whether the rules of a policy or binding, which may be nil, let some of the target's requests through.
func (t Target) SelectedBy(resources *v1.MatchResources) bool {
	if resources == nil {
		return true
	}
	excludes := func(rule v1.NamedRuleWithOperations) bool { return len(rule.ResourceNames) == 0 && t.Matches(rule) }
	return !slices.ContainsFunc(resources.ExcludeResourceRules, excludes) &&
		(len(resources.ResourceRules) == 0 || slices.ContainsFunc(resources.ResourceRules, t.Matches))
}

// Reaches reports whether the target's requests can reach a policy through one of some bindings, going by rules and exemptions alone.
// A binding counts whatever version it names, since only the policy's version decides how the object is converted.
func (t Target) Reaches(policy *policies.Policy, bindings []*policies.Binding) bool {
	return !t.IsExempt(policy.Phase) && t.SelectedBy(policy.Match) &&
		slices.ContainsFunc(bindings, func(b *policies.Binding) bool { return t.InVersion(Any).SelectedBy(b.Match) })
}

// IsEquivalent reports whether rules also match a resource's other versions.
func IsEquivalent(resources *v1.MatchResources) bool {
	return resources.MatchPolicy != nil && *resources.MatchPolicy == v1.Equivalent
}

// Exempt is what no policy applies to, as in Kubernetes: the policies' own kinds, and reviews, which store nothing.
// An older server sends reviews to webhooks, where those of CEL's authorizer would recurse.
var Exempt = NewSet(
	InGroup(v1.GroupName, "validatingadmissionpolicies/*", "validatingadmissionpolicybindings/*", "mutatingadmissionpolicies/*", "mutatingadmissionpolicybindings/*"),
	InGroup("authentication.k8s.io", "selfsubjectreviews", "tokenreviews"),
	InGroup("authorization.k8s.io", "localsubjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews", "subjectaccessreviews"),
)

// IsExempt reports whether no policy of a phase applies to the target. Nothing mutates a deletion,
// and a generator sees each stored object as newly created.
func (t Target) IsExempt(phase policies.Phase) bool {
	return Exempt.Covers(t) || (phase == policies.Mutating && t.Operation == v1.Delete) || (phase == policies.Generating && t.Operation != v1.Create)
}

package match

import (
	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
)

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

package match

import v1 "k8s.io/api/admissionregistration/v1"

// Exempt is what no policy applies to, as in Kubernetes: the policies' own kinds, and reviews, which store nothing.
// An older server sends reviews to webhooks, where those of CEL's authorizer would recurse.
var Exempt = NewSet(
	InGroup(v1.GroupName, "validatingadmissionpolicies/*", "validatingadmissionpolicybindings/*", "mutatingadmissionpolicies/*", "mutatingadmissionpolicybindings/*"),
	InGroup("authentication.k8s.io", "selfsubjectreviews", "tokenreviews"),
	InGroup("authorization.k8s.io", "localsubjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews", "subjectaccessreviews"),
)

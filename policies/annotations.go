package policies

// The annotations by which a policy asks for more than Kubernetes does. Each is on when it is "true".
const (
	ObserveAnnotation                 = "celgate.dev/observe"
	PodTemplatesAnnotation            = "celgate.dev/pod-templates"
	AllowExistingViolationsAnnotation = "celgate.dev/allow-existing-violations"
)

// Observe reports whether the policy only notes what it would deny or patch.
func (p *Policy) Observe() bool { return p.Annotations[ObserveAnnotation] == "true" }

// PodTemplates reports whether the policy also judges the Pods that workloads would create.
func (p *Policy) PodTemplates() bool {
	return p.Phase == Validating && p.Annotations[PodTemplatesAnnotation] == "true"
}

// AllowExistingViolations reports whether an update may fail a validation that the old object failed too.
func (p *Policy) AllowExistingViolations() bool {
	return p.Annotations[AllowExistingViolationsAnnotation] == "true"
}

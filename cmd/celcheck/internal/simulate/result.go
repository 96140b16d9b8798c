package simulate

import (
	"maps"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// Result is the answer that the client would get, and how it came about.
type Result struct {
	Operation, Kind, Namespace, Name string

	Allowed          bool
	Code             int32
	Reason           metav1.StatusReason
	Message          string
	Warnings         []string
	AuditAnnotations map[string]string

	// Submitted is the object as mutating admission got it, and Object as it left. A DELETE has neither.
	Submitted, Object map[string]any
	// UnknownFields are the paths that decoding dropped. Each also has a warning.
	UnknownFields []string
	// Unknown names what a cluster would have had. If there is any, the answer cannot be relied on.
	Unknown []string

	// Each is nil when its phase did not run.
	Mutation, Validation *engine.Decision
}

func (r *Result) add(d *engine.Decision) {
	r.Allowed, r.Code, r.Reason, r.Message = d.Allowed, d.Code, d.Reason, d.Message()
	r.Warnings = append(r.Warnings, d.Warnings...)
	for _, what := range d.Unknown {
		if !slices.Contains(r.Unknown, what) {
			r.Unknown = append(r.Unknown, what)
		}
	}
	if r.AuditAnnotations == nil {
		r.AuditAnnotations = map[string]string{}
	}
	maps.Copy(r.AuditAnnotations, d.AuditAnnotations)
	if d.Object != nil {
		r.Object = d.Object
	}
}

// Subject names the object, as in "Pod default/web".
func (r *Result) Subject() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// Patched reports whether mutations changed the object.
func (r *Result) Patched() bool { return r.Mutation != nil && r.Mutation.Object != nil }

// Failures are those of mutation, then those of validation.
func (r *Result) Failures() (failures []engine.Failure) {
	for _, d := range []*engine.Decision{r.Mutation, r.Validation} {
		if d != nil {
			failures = append(failures, d.Failures...)
		}
	}
	return failures
}

// Matched reports whether any policy ran or failed. The request must have asked for a trace.
func (r *Result) Matched() bool {
	ran := func(step engine.Step) bool { return step.Skipped == "" }
	return slices.ContainsFunc([]*engine.Decision{r.Mutation, r.Validation}, func(d *engine.Decision) bool {
		return d != nil && (len(d.Failures) > 0 || slices.ContainsFunc(d.Trace, ran))
	})
}

// Decision is that of one phase, or nil.
func (r *Result) Decision(phase policies.Phase) *engine.Decision {
	if phase == policies.Mutating {
		return r.Mutation
	}
	return r.Validation
}

// Steps are the part of the trace that is about one policy.
func (r *Result) Steps(p *policies.Policy) []engine.Step {
	d := r.Decision(p.Phase)
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Trace), func(step engine.Step) bool { return step.Policy != p.Name })
}

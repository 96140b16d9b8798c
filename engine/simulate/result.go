package simulate

import (
	"maps"
	"net/http"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// Result is the answer that the client would get, and how it came about.
type Result struct {
	// These four describe the request.
	Operation, Kind, Namespace, Name string

	Allowed bool
	Code    int32
	Reason  metav1.StatusReason
	// Message is what the client is told of a denial, with a line for each failure. It may quote a Secret.
	Message          string
	Warnings         []string
	AuditAnnotations map[string]string

	// Submitted is the object as mutating admission got it, and Object as it left. A DELETE has neither.
	Submitted, Object map[string]any
	// UnknownFields are the paths that decoding dropped. Each also has a warning.
	UnknownFields []string
	// Unknown names what a cluster would have had. If there is any, the answer cannot be relied on.
	Unknown []string

	// Each decision is nil when its phase did not run.
	Mutation, Validation, Generation *engine.Decision
}

func (r *Result) add(d *engine.Decision) {
	r.Allowed, r.Code, r.Reason, r.Message = d.Allowed, d.Code, d.Reason, d.ClientMessage()
	r.Warnings = append(r.Warnings, d.Warnings...)
	r.addUnknown(d.Unknown)
	if r.AuditAnnotations == nil {
		r.AuditAnnotations = map[string]string{}
	}
	maps.Copy(r.AuditAnnotations, d.AuditAnnotations)
	if d.Object != nil {
		r.Object = d.Object
	}
}

// refuse is for what kube-apiserver itself finds wrong with a request.
func (r *Result) refuse(err error) *Result {
	r.Allowed, r.Code, r.Reason, r.Message = false, http.StatusBadRequest, metav1.StatusReasonBadRequest, err.Error()
	return r
}

func (r *Result) addUnknown(unknown []string) {
	for _, what := range unknown {
		if !slices.Contains(r.Unknown, what) {
			r.Unknown = append(r.Unknown, what)
		}
	}
}

// Generated are the objects that the stored object would get.
func (r *Result) Generated() []engine.Generated {
	if r.Generation == nil {
		return nil
	}
	return r.Generation.Generated
}

// InGeneration reports whether one of Failures is a generator's, which comes too late to change the answer.
func (r *Result) InGeneration(f engine.Failure) bool {
	return r.Generation != nil && slices.Contains(r.Generation.Failures, f)
}

// Subject names the object, as in "Pod default/web".
func (r *Result) Subject() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// Patched reports whether mutations changed the object.
func (r *Result) Patched() bool { return r.Mutation != nil && r.Mutation.Object != nil }

// Failures are in the order of the phases.
func (r *Result) Failures() (failures []engine.Failure) {
	for _, d := range []*engine.Decision{r.Mutation, r.Validation, r.Generation} {
		if d != nil {
			failures = append(failures, d.Failures...)
		}
	}
	return failures
}

// Matched reports whether any policy ran or failed. The request must have asked for a trace.
func (r *Result) Matched() bool {
	ran := func(step engine.Step) bool { return step.Skipped == "" }
	return slices.ContainsFunc([]*engine.Decision{r.Mutation, r.Validation, r.Generation}, func(d *engine.Decision) bool {
		return d != nil && (len(d.Failures) > 0 || slices.ContainsFunc(d.Trace, ran))
	})
}

// Decision is that of one phase, or nil.
func (r *Result) Decision(phase policies.Phase) *engine.Decision {
	return map[policies.Phase]*engine.Decision{policies.Mutating: r.Mutation, policies.Validating: r.Validation, policies.Generating: r.Generation}[phase]
}

// Steps are the part of the trace that is about one policy.
func (r *Result) Steps(p *policies.Policy) []engine.Step {
	d := r.Decision(p.Phase)
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Trace), func(step engine.Step) bool { return step.Policy != p.Name })
}

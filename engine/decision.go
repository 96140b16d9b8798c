package engine

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
)

// Decision is the answer to a request. It stays valid after the request's Release.
type Decision struct {
	Allowed bool
	// Code and Reason are those of the first failure that denies.
	Code   int32
	Reason metav1.StatusReason

	Failures         []Failure
	Warnings         []string
	AuditAnnotations map[string]string

	// Patch is an RFC 6902 patch, and Object the unstructured object that results from it.
	// Both are nil when nothing changed.
	Patch   []byte
	Object  map[string]any
	Changes []Change

	Excused []Excuse
	// Generated is set only by Generate.
	Generated []Generated

	// Trace is filled for a Request that asks for it.
	Trace []Step
	// Sensitive is set when Message may quote a Secret. Only the client may see it.
	Sensitive bool

	// Unknown names what a cluster would have had and the World did not. The answer may then differ from a cluster's.
	Unknown []string
	// Tracked counts the evaluations that were left to cel-go's much slower interpreter, mostly for being near a cost limit.
	Tracked int

	phase   policies.Phase
	subject string // what stands before the denials in the message, or all of it
	name    string
}

// Failure is a validation that was false, or an error.
type Failure struct {
	Policy, Binding string // Binding is empty for an error in the policy's own configuration
	Index           int    // of the validation or mutation
	Message         string
	// An error under failurePolicy Ignore has only Errored set.
	Deny, Warn, Audit, Errored bool
	// In place of Deny: the policy only observes, or the old object had the same violation.
	Observed, Existing bool
	// Sensitive is set when Message may quote a Secret: the request's, or a param.
	Sensitive bool
	// ofWholePolicy marks an error in the matchConditions or an exhausted budget, for which Index means nothing.
	ofWholePolicy bool

	reason  metav1.StatusReason
	policy  *plannedPolicy
	params  *param
	binding *plannedBinding // when its actions apply
	// borrows is the exception that would hide the failure if the Pod were what it claims to be.
	borrows *policies.Exception
}

// Change is a mutation that changed the object.
type Change struct {
	Policy, Binding string
	Mutation        int
	Observed        bool // it only would have
}

// appendLead writes kube-apiserver's words before a denial's message. Names are DNS subdomains, so only quote needs escaping.
func (f *Failure) appendLead(w *writer, quote string) {
	switch phase := f.policy.Phase; {
	case phase == policies.Validating && f.Binding == "":
		w.raw("ValidatingAdmissionPolicy '", f.Policy, "' denied request: ")
	case phase == policies.Validating:
		w.raw("ValidatingAdmissionPolicy '", f.Policy, "' with binding '", f.Binding, "' denied request: ")
	case f.Binding == "":
		w.raw("policy ", quote, f.Policy, quote, " denied request: ")
	default:
		w.raw("policy '", f.Policy, "' with binding '", f.Binding, "' denied request: ")
	}
}

// Denials words each failure that denies, however many there are.
func (d *Decision) Denials() (denials []string) {
	for i := range d.Failures {
		if f := &d.Failures[i]; f.Deny {
			var lead writer
			f.appendLead(&lead, `"`)
			denials = append(denials, string(lead)+f.Message)
		}
	}
	return denials
}

// Message has a line for each denial, and is empty when the request is allowed.
func (d *Decision) Message() string { return d.subject + strings.Join(d.Denials(), "\n") }

var reasonCodes = map[metav1.StatusReason]int32{
	metav1.StatusReasonInvalid:               http.StatusUnprocessableEntity,
	metav1.StatusReasonForbidden:             http.StatusForbidden,
	metav1.StatusReasonRequestEntityTooLarge: http.StatusRequestEntityTooLarge,
	metav1.StatusReasonUnauthorized:          http.StatusUnauthorized,
}

// asStatus makes an error refuse the request whatever the failurePolicy.
func asStatus(err error) error {
	if status := (*apierrors.StatusError)(nil); errors.As(err, &status) {
		return status
	}
	return apierrors.NewInternalError(err)
}

// refusal is the status that ended a dispatch.
func (d *Decision) refusal() error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: d.Code, Reason: d.Reason, Message: d.subject}}
}

// conclude turns the failures, or the status that ended the dispatch, into a verdict.
func (r *evaluation) conclude(err error) (*Decision, error) {
	d := r.decision
	d.phase, d.Tracked = r.plan.phase, r.frame.Tracked
	if r.undecidable {
		err = apierrors.NewInternalError(errors.New(strings.Join(d.Unknown, "; ")))
	}
	if err != nil {
		status := (*apierrors.StatusError)(nil)
		if !errors.As(err, &status) {
			return nil, err
		}
		if !r.world.Settings.Observe {
			return &Decision{Code: status.ErrStatus.Code, Reason: status.ErrStatus.Reason, subject: status.ErrStatus.Message, Unknown: d.Unknown, Trace: d.Trace, Sensitive: d.Sensitive}, nil
		}
		r.failures = append(r.failures, Failure{Message: status.ErrStatus.Message, Errored: true, Observed: true, Sensitive: d.Sensitive})
	}
	d.Failures = append(d.Failures, r.failures...)
	d.Warnings = warnings(d.Failures)
	r.auditExcuses()
	if d.AuditAnnotations, err = r.auditAnnotations(); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(d.Failures, func(f Failure) bool { return f.Deny })
	if d.Allowed = first < 0; d.Allowed {
		return d, nil
	}
	d.name = r.objectName()
	if d.phase == policies.Mutating {
		d.Code, d.Reason = http.StatusForbidden, cmp.Or(d.Failures[first].reason, metav1.StatusReasonForbidden)
		return d, nil
	}
	d.Reason = cmp.Or(d.Failures[first].reason, metav1.StatusReasonInvalid)
	d.Code = reasonCodes[d.Reason]
	d.subject = r.request.RequestResource.GroupResource().String() + " " + strconv.Quote(d.name) + " is forbidden: "
	return d, nil
}

func (r *evaluation) objectName() string {
	metadata := r.object.Map("metadata")
	if r.request.Name == "" && r.object != nil && metadata == nil {
		return "Unknown/errorGettingName"
	}
	name, _ := metadata.Text("name")
	prefix, _ := metadata.Text("generateName")
	return cmp.Or(r.request.Name, name, prefix, "Unknown")
}

// warnings are those that a client would get: kube-apiserver drops repeats, and any with a control character.
func warnings(failures []Failure) (texts []string) {
	var seen map[string]bool
	for i := range failures {
		f := &failures[i]
		if !f.Warn || strings.ContainsFunc(f.Message, unicode.IsControl) {
			continue
		}
		if seen == nil {
			seen = map[string]bool{}
		}
		if text := "Validation failed for ValidatingAdmissionPolicy '" + f.Policy + "' with binding '" + f.Binding + "': " + f.Message; !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return texts
}

package engine

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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

	// Patch is an RFC 6902 patch, and Object is the unstructured object that results from it.
	// Both are nil when nothing changed.
	Patch   []byte
	Object  map[string]any
	Changes []Change

	// Exceptions lists each use of an exception.
	Exceptions []ExceptionUse
	// Generated is set only by Generate.
	Generated []Generated
	// Trace is filled for a Request that asks for it.
	Trace []Step
	// LookedUp is filled from the trace level Reasons on.
	LookedUp []LookedUp

	// Unknown names what a cluster would have had and the World did not. The answer may then differ from a cluster's.
	Unknown []string
	// Tracked counts the evaluations that were left to cel-go's much slower interpreter, mostly for being near a cost limit.
	Tracked int

	phase      policies.Phase
	traceLevel TraceLevel
	// sensitive is set when the request is about a Secret, or was refused by a policy whose param is one.
	sensitive   bool
	undecidable bool
	// lead stands before the denials in the message. It is the whole message of a refusal that is no policy's failure.
	lead, objectName string
	// annotations holds the distinct values of each audit annotation.
	annotations map[string][]string
}

// Change is a mutation that changed the object.
type Change struct {
	Policy, Binding string
	Mutation        int
	// Observed is set when the policy only observes, so that the change is not in the patch.
	Observed bool
}

// Message says why the request was denied, with a line for each denial. It is empty when the request is allowed.
// It is safe to log, since it is Withheld if it may quote a Secret.
func (d *Decision) Message() string {
	quotesSecret := func(f Failure) bool { return f.Effect == Denied && f.sensitive }
	if !d.Allowed && ((d.sensitive && d.Failures == nil) || slices.ContainsFunc(d.Failures, quotesSecret)) {
		return Withheld
	}
	return d.ClientMessage()
}

// ClientMessage is Message as the client gets it, which may quote a Secret.
func (d *Decision) ClientMessage() string {
	var denials []string
	for i := range d.Failures {
		if f := &d.Failures[i]; f.Effect == Denied {
			var lead writer
			f.appendLead(&lead, `"`)
			denials = append(denials, string(lead)+f.message)
		}
	}
	return d.lead + strings.Join(denials, "\n")
}

// Join adds the decision of a later call for the same request, on the route Converted.
func (d *Decision) Join(later *Decision) {
	if d.Allowed {
		d.Allowed, d.Code, d.Reason, d.lead = later.Allowed, later.Code, later.Reason, later.lead
	}
	if later.Object != nil {
		d.Object, d.Patch = later.Object, nil
	}
	d.Failures, d.Warnings, d.Changes = append(d.Failures, later.Failures...), append(d.Warnings, later.Warnings...), append(d.Changes, later.Changes...)
	d.Exceptions, d.Trace = append(d.Exceptions, later.Exceptions...), append(d.Trace, later.Trace...)
	d.LookedUp = append(d.LookedUp, later.LookedUp...)
	d.AuditAnnotations = labels.Merge(later.AuditAnnotations, d.AuditAnnotations)
	d.markUnknown(later.Unknown...)
}

// markUnknown records cluster data that is missing, and without which the answer may differ from a cluster's.
func (d *Decision) markUnknown(what ...string) {
	for _, one := range what {
		if !slices.Contains(d.Unknown, one) {
			d.Unknown = append(d.Unknown, one)
		}
	}
}

// markUndecidable records missing cluster data without which we cannot give a verdict.
func (d *Decision) markUndecidable(why string) {
	d.markUnknown(why)
	d.undecidable = true
}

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

// refusal returns the status of a request that was refused by no policy's failure, and otherwise nil.
func (d *Decision) refusal() error {
	if d.Allowed || d.Failures != nil {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: d.Code, Reason: d.Reason, Message: d.lead}}
}

// conclude turns the failures, or the status that ended the evaluation, into a verdict.
func (d *Decision) conclude(request *Request, err error, observe bool) (*Decision, error) {
	if d.undecidable {
		err = apierrors.NewInternalError(errors.New(strings.Join(d.Unknown, "; ")))
	}
	if err != nil {
		var refusal *apierrors.StatusError
		if !errors.As(err, &refusal) {
			return nil, err
		}
		status := refusal.ErrStatus
		if !observe {
			return &Decision{Code: status.Code, Reason: status.Reason, lead: status.Message, Unknown: d.Unknown, Trace: d.Trace, sensitive: d.sensitive}, nil
		}
		d.Failures = append(d.Failures, Failure{Effect: WouldDeny, Errored: true, message: status.Message, sensitive: d.sensitive})
	}
	d.Warnings = warnings(d.Failures)
	d.annotateExceptions(&request.memory.scratch)
	if d.AuditAnnotations, err = d.auditAnnotations(); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(d.Failures, denies)
	d.Allowed = first < 0
	if d.Allowed {
		return d, nil
	}
	d.objectName = request.objectName()
	if d.phase == policies.Mutating {
		d.Code, d.Reason = http.StatusForbidden, cmp.Or(d.Failures[first].reason(), metav1.StatusReasonForbidden)
		return d, nil
	}
	d.Reason = cmp.Or(d.Failures[first].reason(), metav1.StatusReasonInvalid)
	d.Code = reasonCodes[d.Reason]
	d.lead = request.RequestResource.GroupResource().String() + " " + strconv.Quote(d.objectName) + " is forbidden: "
	return d, nil
}

// warnings are those that a client would get: kube-apiserver drops repeats, and any with a control character.
func warnings(failures []Failure) (texts []string) {
	var seen map[string]bool
	for i := range failures {
		f := &failures[i]
		if !f.Warns() || f.WarningDropped() {
			continue
		}
		if seen == nil {
			seen = map[string]bool{}
		}
		if text := "Validation failed for ValidatingAdmissionPolicy '" + f.Policy + "' with binding '" + f.Binding + "': " + f.message; !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return texts
}

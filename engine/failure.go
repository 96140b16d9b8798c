package engine

import (
	"slices"
	"strings"
	"unicode"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
)

// Effect is what came of a failure. Its String is the word that logs and metrics use.
type Effect uint8

const (
	// Ignored is an error under failurePolicy Ignore.
	Ignored Effect = iota
	// Audited is a failure under a binding that only audits.
	Audited
	// Warned is a failure under a binding that warns.
	Warned
	// Existing is a failure that the old object of an update had too, under a policy that allows existing violations.
	Existing
	// WouldDeny is a failure that would deny, if celgate or the policy did not only observe.
	WouldDeny
	// Denied is a failure that denies the request.
	Denied
)

func (e Effect) String() string {
	return [...]string{"ignored", "audited", "warned", "existing", "would_deny", "denied"}[e]
}

// Withheld stands for a message that may quote a Secret.
const Withheld = "(withheld: it may quote a Secret)"

// Failure is a validation that was false, or an error.
type Failure struct {
	// Binding is empty for an error in the policy's own configuration.
	Policy, Binding string
	// Index is that of the validation, the mutation or the generated object.
	Index  int
	Effect Effect
	// Errored is set when the policy could not be evaluated.
	Errored bool

	scope failureScope
	// sensitive is set when the request or the param is a Secret, and the message is not a fixed text.
	sensitive bool
	message   string
	policy    *plannedPolicy
	params    *param
	// binding is nil unless the binding's actions apply to the failure.
	binding *plannedBinding
	// borrows is the exception that would hide the failure if the Pod were what it claims to be.
	borrows *policies.Exception
}

// failureScope says how much of a policy has failed. The zero value is one expression.
type failureScope uint8

const (
	// wholePolicy is an error in the matchConditions or an exhausted budget, for which Index means nothing.
	wholePolicy failureScope = iota + 1
	// configuration is an error that comes before any expression, such as a missing param.
	configuration
)

// Message is the validation's message, or the error. It is safe to log, since it is Withheld if it may quote a Secret.
func (f *Failure) Message() string {
	if f.sensitive {
		return Withheld
	}
	return f.message
}

// ClientMessage is Message as the client gets it, which may quote a Secret.
func (f *Failure) ClientMessage() string { return f.message }

// Warns reports whether the client gets a warning. An existing violation still has its binding's warning.
func (f *Failure) Warns() bool {
	return f.Effect == Warned || (f.Effect == Existing && f.hasAction(admissionregistrationv1.Warn))
}

// WarningDropped reports whether the client never sees the warning, since kube-apiserver drops one with a control character.
func (f *Failure) WarningDropped() bool {
	return f.Warns() && strings.ContainsFunc(f.message, unicode.IsControl)
}

// Audits reports whether the failure is listed in the audit log, which goes with any effect.
func (f *Failure) Audits() bool { return f.hasAction(admissionregistrationv1.Audit) }

func (f *Failure) hasAction(action admissionregistrationv1.ValidationAction) bool {
	return f.binding != nil && slices.Contains(f.binding.Actions, action)
}

func denies(f Failure) bool { return f.Effect == Denied }

// reason is the one that kube-apiserver gives the failure, or "" for the default of the request's phase.
func (f *Failure) reason() metav1.StatusReason {
	switch {
	case f.policy.Phase == policies.Validating && !f.Errored:
		return f.policy.Validations[f.Index].Reason
	case f.policy.Phase == policies.Mutating && f.Errored && f.scope != configuration:
		return metav1.StatusReasonInvalid
	}
	return ""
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

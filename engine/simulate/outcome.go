package simulate

import (
	"slices"

	"github.com/celgate/celgate/engine"
)

// Outcome is one word for what admission did.
type Outcome string

// The outcomes are listed from the gravest to the mildest.
const (
	Unknown   Outcome = "unknown"
	Denied    Outcome = "denied"
	Warned    Outcome = "warned"
	Observed  Outcome = "observed"
	Audited   Outcome = "audited"
	Patched   Outcome = "patched"
	Generated Outcome = "generated"
	Allowed   Outcome = "allowed"
)

// OutcomeOf is the gravest effect of a failure. It is Allowed for one that has none, such as an ignored error.
func OutcomeOf(f engine.Failure) Outcome {
	switch {
	case f.Effect == engine.Denied:
		return Denied
	case f.Warns():
		return Warned
	case f.Effect == engine.WouldDeny:
		return Observed
	case f.Audits():
		return Audited
	}
	return Allowed
}

// Outcome is the gravest thing that happened to the request.
func (r *Result) Outcome() Outcome {
	switch {
	case len(r.Unknown) > 0:
		return Unknown
	case !r.Allowed:
		return Denied
	}
	failures := r.Failures()
	for _, outcome := range []Outcome{Warned, Observed, Audited} {
		if slices.ContainsFunc(failures, func(f engine.Failure) bool { return OutcomeOf(f) == outcome }) {
			return outcome
		}
	}
	switch {
	case r.Patched():
		return Patched
	case len(r.Changes()) > 0 || slices.ContainsFunc(r.Generated(), func(g engine.Generated) bool { return g.Observed }):
		return Observed
	case len(r.Generated()) > 0:
		return Generated
	}
	return Allowed
}

// Changes are the mutations that changed the object, or would have if they did not only observe.
func (r *Result) Changes() []engine.Change {
	if r.Mutation == nil {
		return nil
	}
	return r.Mutation.Changes
}

// Refusal is the message of a denial that no policy's failure accounts for, such as that of a malformed object.
func (r *Result) Refusal() string {
	if len(r.Unknown) > 0 || slices.ContainsFunc(r.Failures(), func(f engine.Failure) bool { return f.Effect == engine.Denied }) {
		return ""
	}
	return r.Message
}

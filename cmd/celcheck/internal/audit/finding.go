// Package audit judges many objects, one at a time: by one set of policies, or by the difference between two.
package audit

import (
	"path"

	"github.com/celgate/celgate/cmd/celcheck/internal/simulate"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// Outcome is what a policy makes of an object.
type Outcome string

const (
	// An audit's outcomes, beside those of simulate.OutcomeOf. Existing is a violation that an update may keep.
	Existing Outcome = "existing"
	Ignored  Outcome = "error ignored"
	Excused  Outcome = "excused"
	// NotGenerated is for a trigger that lacks one of its objects.
	NotGenerated Outcome = "not generated"

	// A comparison's outcomes.
	NewlyDenied       Outcome = "newly denied"
	NewlyAllowed      Outcome = "newly allowed"
	NewlyPatched      Outcome = "newly patched"
	NoLongerPatched   Outcome = "no longer patched"
	PatchChanged      Outcome = "patched differently"
	GenerationChanged Outcome = "generated differently"

	// Unknown is for an object that could not be judged.
	Unknown Outcome = "unknown"
)

// fails is false for what has been accepted already, and for what is no verdict.
func (o Outcome) fails() bool { return o != Excused && o != Ignored && o != Unknown }

// Finding is one outcome for one object. It holds none of the object's values, but for what a message quotes.
type Finding struct {
	Object    Reference `json:"object"`
	Outcome   Outcome   `json:"outcome"`
	Policy    string    `json:"policy,omitempty"`
	Binding   string    `json:"binding,omitempty"`
	Exception string    `json:"exception,omitempty"`
	Message   string    `json:"message"`
}

// Reference names an object. Position is nil for one in a cluster.
type Reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	*policies.Position
}

func (r Reference) String() string {
	name := r.Kind + " " + path.Join(r.Namespace, r.Name)
	if r.Position != nil {
		return r.Position.String() + ": " + name
	}
	return name
}

func (f Finding) String() string {
	text := f.Object.String() + ": " + string(f.Outcome)
	if f.Exception != "" {
		text += " (exception " + f.Exception + ")"
	}
	if f.Policy != "" {
		text += ": " + f.Policy
	}
	return text + ": " + f.Message
}

const withheld = "the message is withheld, as it may quote a Secret"

func (s *side) finding(outcome Outcome, f engine.Failure) Finding {
	if f.Sensitive && !s.isFixedText(f) {
		f.Message = withheld
	}
	return Finding{Outcome: outcome, Policy: f.Policy, Binding: f.Binding, Message: f.Message}
}

// isFixedText reports whether a message is the policy's own text, into which no value can have got.
func (s *side) isFixedText(f engine.Failure) bool {
	for _, p := range s.Set.Policies {
		if p.Phase == policies.Validating && p.Name == f.Policy && !f.Errored && f.Index < len(p.Validations) {
			return p.Validations[f.Index].MessageExpression == nil
		}
	}
	return false
}

// refusal words a denial that is no policy's failure, such as that of a patch which spoils the object.
func refusal(result *simulate.Result) string {
	for _, d := range []*engine.Decision{result.Mutation, result.Validation} {
		if d != nil && d.Sensitive {
			return withheld
		}
	}
	return result.Message
}

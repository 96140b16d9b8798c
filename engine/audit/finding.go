// Package audit judges many objects, one at a time: by one set of policies, or by the difference between two.
// It keeps none of the objects, and hands its findings to a sink. It is not a stable API.
package audit

import (
	"cmp"
	"path"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// These outcomes are an audit's, beside those of simulate.OutcomeOf.
const (
	// Existing is a violation that an update may keep.
	Existing simulate.Outcome = "existing"
	Ignored  simulate.Outcome = "error ignored"
	Excused  simulate.Outcome = "excused"
	// NotGenerated is for a trigger that lacks one of its objects.
	NotGenerated simulate.Outcome = "not generated"
)

// These outcomes are a comparison's.
const (
	NewlyDenied       simulate.Outcome = "newly denied"
	NewlyAllowed      simulate.Outcome = "newly allowed"
	NewlyPatched      simulate.Outcome = "newly patched"
	NoLongerPatched   simulate.Outcome = "no longer patched"
	PatchChanged      simulate.Outcome = "patched differently"
	GenerationChanged simulate.Outcome = "generated differently"
)

// Finding is one outcome for one object. It holds none of the object's values, but for what a message quotes.
type Finding struct {
	Object    Reference        `json:"object"`
	Outcome   simulate.Outcome `json:"outcome"`
	Policy    string           `json:"policy,omitempty"`
	Binding   string           `json:"binding,omitempty"`
	Exception string           `json:"exception,omitempty"`
	Message   string           `json:"message"`
	// Errored is set when the policy could not be evaluated.
	Errored bool `json:"-"`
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

// Fails is false for what has been accepted already, and for what is no verdict.
func (f Finding) Fails() bool {
	return f.Outcome != Excused && f.Outcome != Ignored && f.Outcome != simulate.Unknown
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

func findingOf(outcome simulate.Outcome, f engine.Failure) Finding {
	return Finding{Outcome: outcome, Policy: f.Policy, Binding: f.Binding, Message: f.Message(), Errored: f.Errored}
}

// refusal words a denial that is no policy's failure, such as that of a patch which spoils the object.
func refusal(result *simulate.Result) string {
	if last := cmp.Or(result.Validation, result.Mutation); !last.Allowed {
		return last.Message()
	}
	return result.Message
}

func unknown(err error) []Finding {
	return []Finding{{Outcome: simulate.Unknown, Message: err.Error(), Errored: true}}
}

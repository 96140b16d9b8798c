package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
)

// Explain says what each policy did, or why it did nothing. The request must have been traced with engine.Reasons.
func Explain(r *simulate.Result, set policies.Set) (lines Lines) {
	if r.Mutation == nil && r.Validation == nil {
		return nil
	}
	for _, p := range set.Policies {
		switch {
		case p.Bindings == nil:
			lines.Add(0, Faint, p.Name+": skipped: it has no binding")
		case r.Decision(p.Phase) == nil && p.Phase == policies.Generating:
			lines.Add(0, Faint, p.Name+": skipped: the request stores no trigger")
		case r.Decision(p.Phase) == nil:
			lines.Add(0, Faint, p.Name+": skipped: the request was denied before validation")
		}
		for _, step := range r.Steps(p.Policy) {
			lines.Nest(0, explainStep(step, p.Policy))
		}
		if decision := r.Decision(p.Phase); decision != nil {
			lines.Nest(1, explainLookups(decision.LookedUp, p.Name))
		}
	}
	return lines
}

func explainStep(step engine.Step, p *policies.Policy) (lines Lines) {
	name := Named(step.Policy, step.Binding)
	if step.Param != "" {
		name += " with param " + step.Param
	}
	switch {
	case step.Skipped != "":
		lines.Add(0, Faint, name+": skipped: "+step.Skipped)
		lines.Nest(1, ExplainValues(step.Values))
	case p.Phase == policies.Mutating && len(step.Applied)+len(step.Failed) == 0:
		lines.Add(0, nil, name+": matched, and changed nothing")
	default:
		lines.Add(0, nil, name+": matched")
	}
	for _, i := range step.Applied {
		if p.Phase == policies.Generating {
			lines.Add(1, Good, fmt.Sprintf("generate[%d] made an object", i))
		} else {
			lines.Add(1, Good, fmt.Sprintf("mutations[%d] changed the object", i))
		}
	}
	for _, failed := range step.Failed {
		lines.Add(1, Bad, fmt.Sprintf("mutations[%d] failed: %s", failed.Index, failed.Error))
		lines.Nest(2, ExplainValues(failed.Values))
	}
	for i, check := range step.Validations {
		heading := fmt.Sprintf("validations[%d] ", i)
		switch {
		case check.Passed:
			lines.Add(1, Good, heading+"passed")
		case check.Errored:
			lines.Add(1, Bad, heading+"could not be evaluated")
		default:
			lines.Add(1, Bad, heading+"failed")
		}
		lines.Nest(2, ExplainValues(check.Values))
		if check.MessageProblem != "" {
			lines.Add(1, Doubtful, heading+"has the plain message, because its messageExpression failed: "+check.MessageProblem)
			lines.Nest(2, ExplainValues(check.MessageValues))
		}
	}
	return lines
}

func explainLookups(all []engine.LookedUp, policy string) (lines Lines) {
	const maxNames = 10
	for _, l := range all {
		if l.Policy != policy {
			continue
		}
		found := cmp.Or(strings.Join(l.Found[:min(len(l.Found), maxNames)], ", "), "nothing")
		if len(l.Found) > maxNames {
			found += fmt.Sprintf(" and %d more", len(l.Found)-maxNames)
		}
		lines.Add(0, nil, l.Call+" found "+found)
	}
	return lines
}

// ExplainValues has a line for each subexpression.
func ExplainValues(values []cel.Observation) (lines Lines) {
	for _, v := range values {
		lines.Add(v.Depth, nil, strings.TrimSpace(v.Expression)+" → "+v.Value)
	}
	return lines
}

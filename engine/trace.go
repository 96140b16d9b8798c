package engine

import (
	"path"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/celgate/celgate/cel"
)

// TraceLevel says how much of its work a decision records. Set it on the Request.
type TraceLevel uint8

const (
	// Matches records each run of a policy, with its validations' results or the mutations that changed the object.
	Matches TraceLevel = iota + 1
	// Reasons also records why each other policy did not run, and the values that decided each failure. It is slow.
	Reasons
	// Values also records the value of each validation, and what decided it, when it passes too.
	Values
)

// Step is one run of a policy, for a binding and a param, or why there was none.
type Step struct {
	Policy, Binding string // Binding is empty when the policy itself did not match.
	Param           string // It is name or namespace/name, or empty without a param.

	// Skipped is empty for a run. Values explain a matchCondition that was false.
	Skipped string
	Values  []cel.Observation

	Validations []Check // It is empty when an error came before the validations.
	Applied     []int   // These mutations changed the object.
	Failed      []FailedMutation
}

// Check is the result of one validation.
type Check struct {
	Passed, Errored bool
	Values          []cel.Observation
	// Value is the result as text. Only the level Values records it.
	Value string
	// MessageProblem says why the messageExpression's value is not used, and MessageValues explain it.
	MessageProblem string
	MessageValues  []cel.Observation
}

// FailedMutation is a mutation that could not be evaluated or applied. Its Error may quote a Secret.
type FailedMutation struct {
	Index  int
	Error  string
	Values []cel.Observation
}

// traceRun starts a step. It stays the last until the run is over.
func (d *Decision) traceRun(b *plannedBinding, params *param, skipped string) {
	if d.traceLevel >= Reasons || (d.traceLevel == Matches && skipped == "") {
		d.Trace = append(d.Trace, Step{Policy: b.PolicyName, Binding: b.Name, Param: path.Join(params.namespace, params.name), Skipped: skipped})
	}
}

func (d *Decision) lastStep() *Step { return &d.Trace[len(d.Trace)-1] }

// traceConditions records a run, or the matchCondition that prevented it.
func (d *Decision) traceConditions(frame *cel.Frame, b *plannedBinding, params *param, c conditions) {
	switch {
	case d.traceLevel == 0:
	case c.falsified < 0:
		d.traceRun(b, params, "")
	case d.traceLevel >= Reasons:
		d.traceRun(b, params, "matchCondition "+b.policy.Conditions[c.falsified].Name+" is false")
		d.lastStep().Values = frame.Explain(b.policy.conditions, c.falsified)
	}
}

func (d *Decision) traceValidations(frame *cel.Frame, p *plannedPolicy, results cel.Results) {
	if d.traceLevel == 0 {
		return
	}
	for i := range p.Validations {
		check := Check{Passed: results.Values[i] == types.True, Errored: types.IsError(results.Values[i])}
		if d.traceLevel == Values {
			check.Value = cel.Format(results.Values[i])
		}
		if !check.Passed && d.traceLevel == Reasons || d.traceLevel == Values {
			check.Values = frame.Explain(p.validations, i)
		}
		if !check.Passed && !check.Errored && d.traceLevel >= Reasons && p.Validations[i].MessageExpression != nil && results.Finished > 1 {
			if check.MessageProblem = messageProblem(results.Values[len(p.Validations)+i]); check.MessageProblem != "" {
				check.MessageValues = frame.Explain(p.messages, i)
			}
		}
		d.lastStep().Validations = append(d.lastStep().Validations, check)
	}
}

func (d *Decision) traceApplied(mutation int) {
	if d.traceLevel != 0 {
		d.lastStep().Applied = append(d.lastStep().Applied, mutation)
	}
}

func (d *Decision) traceFailed(frame *cel.Frame, p *plannedPolicy, mutation int, err error) {
	if d.traceLevel >= Reasons {
		failed := FailedMutation{Index: mutation, Error: err.Error()}
		if cause, found := strings.CutPrefix(failed.Error, "expression '"+p.Mutations[mutation].Expression.Source+"' resulted in error: "); found {
			failed.Error, failed.Values = cause, frame.Explain(p.mutations[mutation].program, 0)
		}
		d.lastStep().Failed = append(d.lastStep().Failed, failed)
	}
}

// traceMisses adds a step for each policy and binding that has none, and puts all in order of policy.
func (d *Decision) traceMisses(misses []Step) {
	for _, miss := range misses {
		if !slices.ContainsFunc(d.Trace, func(s Step) bool { return s.Policy == miss.Policy && (miss.Binding == "" || s.Binding == miss.Binding) }) {
			d.Trace = append(d.Trace, miss)
		}
	}
	slices.SortStableFunc(d.Trace, func(a, b Step) int { return strings.Compare(a.Policy, b.Policy) })
}

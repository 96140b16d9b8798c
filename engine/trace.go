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
	// Matches records each run of a policy, with its validations' outcomes or the mutations that changed the object.
	Matches TraceLevel = iota + 1
	// Reasons also records why each other policy did not run, and the values that decided each failure. It is slow.
	Reasons
)

// Step is one run of a policy, for a binding and a param, or why there was none.
type Step struct {
	Policy, Binding string // Binding is empty when the policy itself did not match
	Param           string // name or namespace/name, if it had one

	// Skipped is empty for a run. Values explain a matchCondition that was false.
	Skipped string
	Values  []cel.Observation

	Validations []Check // empty when an error came before them
	Applied     []int   // the mutations that changed the object
}

// Check is the outcome of one validation.
type Check struct {
	Passed, Errored bool
	Values          []cel.Observation
}

// traceRun starts a step. It stays the last until the run is over.
func (r *evaluation) traceRun(b *plannedBinding, params *param, skipped string) {
	if r.request.Trace == Reasons || (r.request.Trace == Matches && skipped == "") {
		r.decision.Trace = append(r.decision.Trace, Step{Policy: b.PolicyName, Binding: b.Name, Param: path.Join(params.namespace, params.name), Skipped: skipped})
	}
}

func (r *evaluation) lastStep() *Step { return &r.decision.Trace[len(r.decision.Trace)-1] }

// traceConditions records a run, or the matchCondition that prevented it.
func (r *evaluation) traceConditions(b *plannedBinding, params *param, c conditions) {
	switch {
	case r.request.Trace == 0:
	case c.falsified < 0:
		r.traceRun(b, params, "")
	case r.request.Trace == Reasons:
		r.traceRun(b, params, "matchCondition "+b.policy.Conditions[c.falsified].Name+" is false")
		r.lastStep().Values = r.frame.Explain(b.policy.conditions, c.falsified)
	}
}

func (r *evaluation) traceValidations(p *plannedPolicy, outcome cel.Outcome) {
	if r.request.Trace == 0 {
		return
	}
	for i := range p.Validations {
		check := Check{Passed: outcome.Values[i] == types.True, Errored: types.IsError(outcome.Values[i])}
		if !check.Passed && r.request.Trace == Reasons {
			check.Values = r.frame.Explain(p.validations, i)
		}
		r.lastStep().Validations = append(r.lastStep().Validations, check)
	}
}

func (r *evaluation) traceApplied(mutation int) {
	if r.request.Trace != 0 {
		r.lastStep().Applied = append(r.lastStep().Applied, mutation)
	}
}

// traceMisses adds a step for each policy and binding that has none, and puts all in order of policy.
func (r *evaluation) traceMisses(misses []Step) {
	d := r.decision
	for _, miss := range misses {
		if !slices.ContainsFunc(d.Trace, func(s Step) bool { return s.Policy == miss.Policy && (miss.Binding == "" || s.Binding == miss.Binding) }) {
			d.Trace = append(d.Trace, miss)
		}
	}
	slices.SortStableFunc(d.Trace, func(a, b Step) int { return strings.Compare(a.Policy, b.Policy) })
}

package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
)

// evaluation is the state of deciding one request.
type evaluation struct {
	frame     cel.Frame
	paramSets []paramLookup // for plan.paramKinds
	found     []int
	failures  []Failure // the decision gets a copy of just the right size
	current
}

// current is the part of an evaluation that no request leaves to the next.
type current struct {
	ctx      context.Context
	world    *World
	request  *Request
	plan     *plan
	decision *Decision

	object, oldObject *values.Map // nil when there is none
	namespace         *Namespace
	namespaceErr      error
	authorizer        authorizer.UnconditionalAuthorizer
	audited           map[string][]string // the distinct values of each audit annotation
	undecidable       bool
}

func (r *evaluation) begin(ctx context.Context, world *World, request *Request, plan *plan) {
	r.current = current{ctx: ctx, world: world, request: request, plan: plan, decision: &Decision{}}
	r.frame.Begin(ctx, r, request.memory.size)
	r.paramSets, r.failures = r.paramSets[:0], r.failures[:0]
	if len(plan.bindings) == 0 {
		return
	}
	r.object, _ = r.field("object").(*values.Map)
	r.oldObject, _ = r.field("oldObject").(*values.Map)
	for _, kind := range plan.paramKinds {
		set, err := world.Params.Params(kind)
		r.paramSets = append(r.paramSets, paramLookup{set, err})
	}
}

func (r *evaluation) field(name string) ref.Val {
	return r.request.memory.document.Value(r.request.memory.fields.Get(name))
}

// conditionsHold evaluates a policy's matchConditions. Any false one skips the policy, even beside an error.
func (r *evaluation) conditionsHold(p *plannedPolicy) (hold bool, problem string, err error) {
	if p.conditions == nil {
		return true, "", nil
	}
	outcome, err := r.frame.Run(celconfig.RuntimeCELCostBudgetMatchConditions, p.conditions)
	switch {
	case err != nil:
		return false, "", err
	case outcome.Finished == 0:
		return false, cel.OutOfBudget, nil
	case slices.Contains(outcome.Values, ref.Val(types.False)):
		return false, "", nil
	}
	var problems []error
	for i, v := range outcome.Values {
		if types.IsError(v) {
			problems = append(problems, errors.New(p.Conditions[i].Expression.Failure(v)))
		}
	}
	if problems != nil {
		return false, utilerrors.NewAggregate(problems).Error(), nil
	}
	return true, "", nil
}

func (p *plannedPolicy) failsClosed() bool { return p.FailurePolicy != admissionregistrationv1.Ignore }

// misconfigured denies under failurePolicy Fail, whatever the binding's actions.
func (r *evaluation) misconfigured(p *plannedPolicy, binding string, err error) {
	subject := "binding"
	if binding == "" {
		subject = "policy"
	}
	r.fail(Failure{Policy: p.Name, Binding: binding, Message: "failed to configure " + subject + ": " + err.Error(), Errored: true, Deny: p.failsClosed()})
}

func (r *evaluation) fail(f Failure) { r.failures = append(r.failures, f) }

// lacks notes something that a cluster would have had.
func (r *evaluation) lacks(what string) {
	if !slices.Contains(r.decision.Unknown, what) {
		r.decision.Unknown = append(r.decision.Unknown, what)
	}
}

// cannotTell is lacks, where any verdict would be a guess.
func (r *evaluation) cannotTell(why string) {
	r.lacks(why)
	r.undecidable = true
}

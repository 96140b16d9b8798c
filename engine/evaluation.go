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

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
)

// evaluation runs the policies of one phase on one request. Its inputs are reset for each request.
// The other fields are buffers that are reused.
type evaluation struct {
	inputs

	frame                  cel.Frame
	found, foundExceptions []int
	failures               []Failure
	// forContainers are the exceptions for some containers that the last search for one found.
	forContainers []containerException
}

// evaluate calls dispatch with an evaluation of the request, and adds the failures that it finds to d.
func (e *Engine) evaluate(ctx context.Context, p *phase, request *Request, route Route, d *Decision, dispatch func(*evaluation) error) error {
	r := &request.memory.evaluation
	r.inputs, r.failures = inputs{ctx: ctx, engine: e, request: request, decision: d, plan: noPolicies}, r.failures[:0]
	if !e.settings.Exempts(request.Namespace) {
		r.plan = p.plan(request.shapeKey, &request.Shape, route, e)
	}
	if len(r.plan.bindings) > 0 {
		r.object, r.oldObject = request.objects()
	}
	r.frame.Begin(ctx, &r.inputs, request.longestText)
	err := dispatch(r)
	d.Failures, d.Tracked = append(d.Failures, r.failures...), r.frame.Tracked
	return err
}

var noPolicies = &plan{}

// conditions is the result of some matchConditions.
type conditions struct {
	// falsified is the index of the first that is false, or -1.
	falsified int
	problem   string
}

func (c conditions) hold() bool { return c.falsified < 0 && c.problem == "" }

// evaluateConditions reports no problem beside a false condition.
func (r *evaluation) evaluateConditions(declared []policies.Condition, program *cel.Program) (conditions, error) {
	if program == nil {
		return conditions{falsified: -1}, nil
	}
	results, err := r.frame.Run(celconfig.RuntimeCELCostBudgetMatchConditions, program)
	c := conditions{falsified: slices.Index(results.Values, ref.Val(types.False))}
	if err != nil || results.Finished == 0 {
		return conditions{-1, cel.OutOfBudget}, err
	}
	if c.falsified >= 0 {
		return c, nil
	}
	var problems []error
	for i, v := range results.Values {
		if types.IsError(v) {
			problems = append(problems, errors.New(declared[i].Expression.Failure(v)))
		}
	}
	if problems != nil {
		c.problem = utilerrors.NewAggregate(problems).Error()
	}
	return c, nil
}

// start sets the params for one run of a policy, and evaluates its matchConditions.
// Lookups that cannot be made fail the policy only here, so that they refuse nothing that it would have passed over.
func (r *evaluation) start(b *plannedBinding, params *param) (conditions, error) {
	r.frame.SetParams(params.value())
	c, err := r.evaluateConditions(b.policy.Conditions, b.policy.conditions)
	if c.falsified < 0 && b.policy.cannotLookUp() {
		c.problem = b.policy.finder.err.Error()
	}
	r.decision.traceConditions(&r.frame, b, params, c)
	return c, err
}

func (p *plannedPolicy) cannotLookUp() bool { return p.finder != nil && p.finder.err != nil }

func (p *plannedPolicy) failsClosed() bool { return p.FailurePolicy != admissionregistrationv1.Ignore }

// errorEffect is that of an error to which the binding's actions do not apply.
func (p *plannedPolicy) errorEffect() Effect {
	if p.failsClosed() {
		return Denied
	}
	return Ignored
}

// misconfigured denies under failurePolicy Fail, whatever the binding's actions.
func (r *evaluation) misconfigured(p *plannedPolicy, binding string, err error) {
	subject := "binding"
	if binding == "" {
		subject = "policy"
	}
	message := "failed to configure " + subject + ": " + err.Error()
	r.fail(p, Failure{Binding: binding, Effect: p.errorEffect(), Errored: true, scope: configuration, message: message})
}

func (r *evaluation) fail(p *plannedPolicy, f Failure) {
	f.Policy, f.policy, f.message = p.Name, p, f.message+p.help
	if r.decision.sensitive || p.ReadsSecrets() {
		f.sensitive = f.Errored || (p.Phase == policies.Validating && p.Validations[f.Index].MessageExpression != nil)
	}
	if f.Effect == Denied && r.engine.observes(p.Policy) {
		f.Effect = WouldDeny
	}
	r.failures = append(r.failures, f)
}

// refuse returns an error that ends the request whatever the failurePolicy, unless the policy only observes.
func (r *evaluation) refuse(b *plannedBinding, err error) error {
	if r.engine.observes(b.policy.Policy) {
		r.fail(b.policy, Failure{Binding: b.Name, Effect: WouldDeny, Errored: true, message: err.Error()})
		return nil
	}
	r.decision.sensitive = r.decision.sensitive || b.policy.ReadsSecrets()
	return asStatus(err)
}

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
	"github.com/celgate/celgate/policies"
)

// evaluation is the state of deciding one request.
type evaluation struct {
	frame                  cel.Frame
	found, foundExceptions []int
	scratch                writer
	failures               []Failure // the decision gets a copy of just the right size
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
	params            *param
	namespace         *Namespace
	namespaceErr      error
	authorizer        authorizer.UnconditionalAuthorizer
	audited           map[string][]string // the distinct values of each audit annotation
	undecidable       bool
}

func (r *evaluation) begin(ctx context.Context, world *World, request *Request, planned *plan) {
	r.current = current{ctx: ctx, world: world, request: request, plan: planned, decision: &Decision{Sensitive: request.Resource.Group == "" && request.Resource.Resource == "secrets"}}
	r.frame.Begin(ctx, r, request.longestText)
	if r.isExempt() {
		r.plan = &plan{phase: planned.phase}
	}
	r.failures = r.failures[:0]
	if len(r.plan.bindings) > 0 {
		r.readObjects()
	}
}

func (r *evaluation) readObjects() {
	memory := r.request.memory
	r.object, _ = memory.document.Value(memory.sources.object).(*values.Map)
	r.oldObject, _ = memory.document.Value(memory.sources.oldObject).(*values.Map)
}

// isExempt is true within celgate's own namespace, and for that Namespace itself.
func (r *evaluation) isExempt() bool {
	own := r.world.Settings.OwnNamespace
	return own != "" && r.request.Namespace == own
}

// conditions is the outcome of some matchConditions.
type conditions struct {
	falsified int // the first that is false, or -1
	problem   string
}

func (c conditions) hold() bool { return c.falsified < 0 && c.problem == "" }

// evaluateConditions reports no problem beside a false condition.
func (r *evaluation) evaluateConditions(declared []policies.Condition, program *cel.Program) (conditions, error) {
	if program == nil {
		return conditions{falsified: -1}, nil
	}
	outcome, err := r.frame.Run(celconfig.RuntimeCELCostBudgetMatchConditions, program)
	c := conditions{falsified: slices.Index(outcome.Values, ref.Val(types.False))}
	if err != nil || outcome.Finished == 0 {
		return conditions{-1, cel.OutOfBudget}, err
	}
	if c.falsified >= 0 {
		return c, nil
	}
	var problems []error
	for i, v := range outcome.Values {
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
func (r *evaluation) start(b *plannedBinding, params *param) (conditions, error) {
	r.params = params
	r.frame.SetParams(params.value())
	c, err := r.evaluateConditions(b.policy.Conditions, b.policy.conditions)
	r.traceConditions(b, params, c)
	return c, err
}

func (r *evaluation) observes(p *plannedPolicy) bool { return r.world.Settings.Observe || p.Observe() }

func (p *plannedPolicy) readsSecrets() bool {
	return p.ParamKind != nil && *p.ParamKind == admissionregistrationv1.ParamKind{APIVersion: "v1", Kind: "Secret"}
}

func (p *plannedPolicy) failsClosed() bool { return p.FailurePolicy != admissionregistrationv1.Ignore }

// misconfigured denies under failurePolicy Fail, whatever the binding's actions.
func (r *evaluation) misconfigured(p *plannedPolicy, binding string, err error) {
	subject := "binding"
	if binding == "" {
		subject = "policy"
	}
	r.fail(p, Failure{Binding: binding, Message: "failed to configure " + subject + ": " + err.Error(), Errored: true, Deny: p.failsClosed()})
}

func (r *evaluation) fail(p *plannedPolicy, f Failure) {
	f.Policy, f.policy, f.Sensitive = p.Name, p, r.decision.Sensitive || p.readsSecrets()
	if f.Deny && r.observes(p) {
		f.Deny, f.Observed = false, true
	}
	r.failures = append(r.failures, f)
}

// refuse returns an error that ends the request whatever the failurePolicy, unless the policy only observes.
func (r *evaluation) refuse(b *plannedBinding, err error) error {
	if r.observes(b.policy) {
		r.fail(b.policy, Failure{Binding: b.Name, Message: err.Error(), Errored: true, Deny: true})
		return nil
	}
	r.decision.Sensitive = r.decision.Sensitive || b.policy.readsSecrets()
	return asStatus(err)
}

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

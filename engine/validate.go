package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
)

func (r *evaluation) validate() error {
	if err := r.eachInvocation(r.validateOne); err != nil {
		return err
	}
	return r.excuseFailures()
}

// validateOne runs one policy for one binding and param.
func (r *evaluation) validateOne(b *plannedBinding, params *param) error {
	p := b.policy
	c, err := r.start(b, params)
	if c.problem != "" {
		return r.broken(b, c.problem)
	}
	if !c.hold() {
		return err
	}
	earlier := len(r.failures)
	outcome, err := r.frame.Run(celconfig.RuntimeCELCostBudget, p.validations, p.messages)
	if err != nil {
		return err
	}
	if outcome.Finished == 0 {
		return r.broken(b, cel.OutOfBudget)
	}
	r.traceValidations(p, outcome)
	r.judge(b, outcome)
	if err := r.allowExisting(b, r.failures[earlier:]); err != nil {
		return err
	}
	if p.annotations == nil {
		return nil
	}
	if outcome, err = r.frame.Run(celconfig.RuntimeCELCostBudget, p.annotations); err != nil {
		return err
	}
	if outcome.Finished == 0 {
		r.failures = r.failures[:earlier] // Kubernetes reports this alone
		r.errored(b, 0, cel.OutOfBudget)
		return nil
	}
	r.annotate(b, outcome.Values)
	return nil
}

func (r *evaluation) judge(b *plannedBinding, outcome cel.Outcome) {
	validations := b.policy.Validations
	for i := range validations {
		switch v := outcome.Values[i]; {
		case v == types.True && outcome.Finished > 1:
		case types.IsError(v):
			r.errored(b, i, validations[i].Expression.Failure(v))
		case outcome.Finished == 1:
			r.errored(b, i, "failed messageExpression: "+cel.OutOfBudget)
		default:
			var computed ref.Val
			if b.policy.messages != nil {
				computed = outcome.Values[len(validations)+i]
			}
			r.act(b, Failure{Index: i, Message: message(&validations[i], computed), reason: validations[i].Reason})
		}
	}
}

func message(v *policies.Validation, computed ref.Val) string {
	if text, ok := computed.(types.String); ok {
		trimmed := strings.TrimSpace(string(text))
		if trimmed != "" && len(trimmed) <= celconfig.MaxEvaluatedMessageExpressionSizeBytes && !strings.Contains(trimmed, "\n") {
			return strings.Clone(trimmed) // it may be a small part of a large text
		}
	}
	if trimmed := strings.TrimSpace(v.Message); trimmed != "" {
		return trimmed
	}
	return "failed expression: " + strings.TrimSpace(v.Expression.Source)
}

// broken reports an error that keeps all of a policy's validations from giving an answer.
func (r *evaluation) broken(b *plannedBinding, message string) error {
	r.errored(b, 0, message)
	last := r.failures[len(r.failures)-1:]
	last[0].ofWholePolicy = true
	return r.allowExisting(b, last)
}

// errored is a failure like any other under failurePolicy Fail. Under Ignore it is only noted.
func (r *evaluation) errored(b *plannedBinding, index int, message string) {
	if b.policy.failsClosed() {
		r.act(b, Failure{Index: index, Message: message, Errored: true})
	} else {
		r.fail(b.policy, Failure{Binding: b.Name, Index: index, Message: message, Errored: true})
	}
}

// act gives a failure the binding's actions.
func (r *evaluation) act(b *plannedBinding, f Failure) {
	f.Binding, f.binding, f.params = b.Name, b, r.params
	f.Deny = slices.Contains(b.Actions, admissionregistrationv1.Deny)
	f.Warn = slices.Contains(b.Actions, admissionregistrationv1.Warn)
	f.Audit = slices.Contains(b.Actions, admissionregistrationv1.Audit)
	r.fail(b.policy, f)
}

// annotate publishes audit annotations. An error in one denies whatever the binding's actions.
func (r *evaluation) annotate(b *plannedBinding, results []ref.Val) {
	for i, a := range b.policy.AuditAnnotations {
		failure := Failure{Binding: b.Name, Errored: true, Deny: true}
		switch v := results[i].(type) {
		case types.String:
			r.audit(b.PolicyName, a.Key, string(v))
			continue
		case types.Null:
			continue
		case *types.Err:
			failure.Message, failure.Deny = a.Value.Failure(v), b.policy.failsClosed()
		default:
			failure.Message = fmt.Sprintf("valueExpression '%v' resulted in unsupported return type: %v. Return type must be either string or null.", a.Value.Source, v.Type())
		}
		r.fail(b.policy, failure)
	}
}

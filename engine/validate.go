package engine

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
)

// validator runs one validating policy for one binding and param.
type validator struct {
	*evaluation
	binding *plannedBinding
	params  *param
}

func validate(r *evaluation) error {
	if err := r.eachInvocation(func(b *plannedBinding, params *param) error { return validator{r, b, params}.run() }); err != nil {
		return err
	}
	return r.excuseFailures()
}

func (v validator) run() error {
	p := v.binding.policy
	c, err := v.start(v.binding, v.params)
	if notes := v.request.Notes; notes != nil && c.falsified < 0 {
		notes.Ran = append(notes.Ran, p.Name)
	}
	if c.problem != "" {
		return v.failWholePolicy(c.problem)
	}
	if !c.hold() {
		return err
	}
	earlier := len(v.failures)
	results, err := v.frame.Run(celconfig.RuntimeCELCostBudget, p.validations, p.messages)
	if err != nil {
		return err
	}
	if results.Finished == 0 {
		return v.failWholePolicy(cel.OutOfBudget)
	}
	v.decision.traceValidations(&v.frame, p, results)
	v.judge(results)
	if err := v.allowExisting(v.binding, v.failures[earlier:]); err != nil || p.annotations == nil {
		return err
	}
	results, err = v.frame.Run(celconfig.RuntimeCELCostBudget, p.annotations)
	if err != nil {
		return err
	}
	if results.Finished == 0 {
		v.failures = v.failures[:earlier] // Kubernetes reports this error alone.
		v.report(Failure{Errored: true, message: cel.OutOfBudget})
		return nil
	}
	v.annotate(results.Values)
	return nil
}

func (v validator) judge(results cel.Results) {
	validations := v.binding.policy.Validations
	for i := range validations {
		switch result := results.Values[i]; {
		case result == types.True && results.Finished > 1:
		case types.IsError(result):
			v.report(Failure{Index: i, Errored: true, message: validations[i].Expression.Failure(result)})
		case results.Finished == 1:
			v.report(Failure{Index: i, Errored: true, message: "failed messageExpression: " + cel.OutOfBudget})
		default:
			var computed ref.Val
			if v.binding.policy.messages != nil {
				computed = results.Values[len(validations)+i]
			}
			v.report(Failure{Index: i, message: message(&validations[i], computed)})
		}
	}
}

func message(v *policies.Validation, computed ref.Val) string {
	if computed != nil && messageProblem(computed) == "" {
		return strings.Clone(strings.TrimSpace(string(computed.(types.String)))) // It may be a small part of a large text.
	}
	if trimmed := strings.TrimSpace(v.Message); trimmed != "" {
		return trimmed
	}
	return "failed expression: " + strings.TrimSpace(v.Expression.Source)
}

// messageProblem says why Kubernetes passes over the value of a messageExpression. It is empty when the value is used.
func messageProblem(computed ref.Val) string {
	text, isText := computed.(types.String)
	switch trimmed := strings.TrimSpace(string(text)); {
	case !isText:
		return "it could not be evaluated"
	case trimmed == "":
		return "it is blank"
	case len(trimmed) > celconfig.MaxEvaluatedMessageExpressionSizeBytes:
		return "it is longer than 5 KiB"
	case strings.Contains(trimmed, "\n"):
		return "it has a line break"
	}
	return ""
}

// failWholePolicy reports an error that keeps all of the policy's validations from giving an answer.
func (v validator) failWholePolicy(message string) error {
	v.report(Failure{Errored: true, scope: wholePolicy, message: message})
	return v.allowExisting(v.binding, v.failures[len(v.failures)-1:])
}

// report gives a failure the binding's strongest action. An error under failurePolicy Ignore gets none.
func (v validator) report(f Failure) {
	b := v.binding
	f.Binding = b.Name
	if !f.Errored || b.policy.failsClosed() {
		f.binding, f.params, f.Effect = b, v.params, Audited
	}
	if f.hasAction(admissionregistrationv1.Deny) {
		f.Effect = Denied
	} else if f.hasAction(admissionregistrationv1.Warn) {
		f.Effect = Warned
	}
	v.fail(b.policy, f)
}

// annotate publishes audit annotations. An error in one denies whatever the binding's actions.
func (v validator) annotate(results []ref.Val) {
	b := v.binding
	for i, a := range b.policy.AuditAnnotations {
		switch result := results[i].(type) {
		case types.Null:
		case types.String:
			v.decision.annotateForPolicy(b.PolicyName, a.Key, string(result))
		case *types.Err:
			v.fail(b.policy, Failure{Binding: b.Name, Effect: b.policy.errorEffect(), Errored: true, message: a.Value.Failure(result)})
		default:
			message := fmt.Sprintf("valueExpression '%v' resulted in unsupported return type: %v. Return type must be either string or null.", a.Value.Source, result.Type())
			v.fail(b.policy, Failure{Binding: b.Name, Effect: Denied, Errored: true, message: message})
		}
	}
}

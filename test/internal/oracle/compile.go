package oracle

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/celgate/celgate/policies"
)

const stored = environment.StoredExpressions

// compile does what the plugins' unexported policy sources do, in celgate's order of policies and bindings.
func (o *Oracle) compile(set policies.Set) error {
	for _, joined := range slices.Concat(set.Bound(policies.Validating), set.Bound(policies.Mutating)) {
		p, own := joined.Policy, joined.Bindings
		c, err := newCompiler(p)
		if err != nil {
			return err
		}
		if p.Phase == policies.Validating {
			hook := c.validatingHook(own)
			hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = o.params(p)
			o.validatingHooks = append(o.validatingHooks, hook)
		} else {
			hook := c.mutatingHook(own)
			hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = o.params(p)
			o.mutatingHooks = append(o.mutatingHooks, hook)
		}
	}
	return nil
}

type compiler struct {
	*plugincel.CompositedCompiler
	policy     *policies.Policy
	names      plugincel.OptionalVariableDeclarations
	conditions matchconditions.Matcher
}

func newCompiler(p *policies.Policy) (*compiler, error) {
	composited, err := plugincel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return nil, err
	}
	c := &compiler{CompositedCompiler: composited, policy: p, names: plugincel.OptionalVariableDeclarations{HasParams: p.ParamKind != nil, HasAuthorizer: true}}
	for _, v := range p.Variables {
		c.CompileAndStoreVariable(&validating.Variable{Name: v.Name, Expression: v.Expression.Source}, c.names, stored)
	}
	var conditions []plugincel.ExpressionAccessor
	for _, condition := range p.Conditions {
		conditions = append(conditions, &matchconditions.MatchCondition{Name: condition.Name, Expression: condition.Expression.Source})
	}
	if conditions != nil {
		c.conditions = matchconditions.NewMatcher(c.CompileCondition(conditions, c.names, stored), &p.FailurePolicy, "policy", "validate", p.Name)
	}
	return c, nil
}

func (c *compiler) validatingHook(bindings []*policies.Binding) validating.PolicyHook {
	p := c.policy
	var validations, messages, annotations []plugincel.ExpressionAccessor
	for _, v := range p.Validations {
		validation := &validating.ValidationCondition{Expression: v.Expression.Source, Message: v.Message}
		if v.Reason != "" {
			validation.Reason = &v.Reason
		}
		var message plugincel.ExpressionAccessor
		if v.MessageExpression != nil {
			message = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression.Source}
		}
		validations, messages = append(validations, validation), append(messages, message)
	}
	for _, a := range p.AuditAnnotations {
		annotations = append(annotations, &validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.Value.Source})
	}
	hook := validating.PolicyHook{
		Policy: &validating.Policy{
			ObjectMeta: metav1.ObjectMeta{Name: p.Name},
			Spec:       admissionregistrationv1.ValidatingAdmissionPolicySpec{ParamKind: p.ParamKind, MatchConstraints: p.Match, FailurePolicy: &p.FailurePolicy},
		},
		Evaluator: validating.NewValidator(
			c.CompileCondition(validations, c.names, stored), c.conditions, c.CompileCondition(annotations, c.names, stored),
			c.CompileCondition(messages, plugincel.OptionalVariableDeclarations{HasParams: c.names.HasParams}, stored), &p.FailurePolicy, nil),
	}
	for _, b := range bindings {
		hook.Bindings = append(hook.Bindings, &validating.PolicyBinding{
			ObjectMeta: metav1.ObjectMeta{Name: b.Name},
			Spec:       admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: p.Name, ParamRef: b.ParamRef, MatchResources: b.Match, ValidationActions: b.Actions},
		})
	}
	return hook
}

func (c *compiler) mutatingHook(bindings []*policies.Binding) mutating.PolicyHook {
	p, names := c.policy, c.names
	names.HasPatchTypes = true
	hook := mutating.PolicyHook{
		Policy: &mutating.Policy{
			ObjectMeta: metav1.ObjectMeta{Name: p.Name},
			Spec: admissionregistrationv1.MutatingAdmissionPolicySpec{
				ParamKind: p.ParamKind, MatchConstraints: p.Match, FailurePolicy: &p.FailurePolicy, ReinvocationPolicy: p.ReinvocationPolicy,
				Mutations: make([]admissionregistrationv1.Mutation, len(p.Mutations)), // The dispatcher only counts them.
			},
		},
		Evaluator: mutating.PolicyEvaluator{Matcher: c.conditions, CompositedCompiler: c.CompositedCompiler},
	}
	for _, m := range p.Mutations {
		var patcher patch.Patcher
		if m.PatchType == admissionregistrationv1.PatchTypeJSONPatch {
			patcher = patch.NewJSONPatcher(c.CompileMutatingEvaluator(&patch.JSONPatchCondition{Expression: m.Expression.Source}, names, stored))
		} else {
			patcher = patch.NewApplyConfigurationPatcher(c.CompileMutatingEvaluator(&patch.ApplyConfigurationCondition{Expression: m.Expression.Source}, names, stored))
		}
		hook.Evaluator.Mutators = append(hook.Evaluator.Mutators, patcher)
	}
	for _, b := range bindings {
		hook.Bindings = append(hook.Bindings, &mutating.PolicyBinding{
			ObjectMeta: metav1.ObjectMeta{Name: b.Name},
			Spec:       admissionregistrationv1.MutatingAdmissionPolicyBindingSpec{PolicyName: p.Name, ParamRef: b.ParamRef, MatchResources: b.Match},
		})
	}
	return hook
}

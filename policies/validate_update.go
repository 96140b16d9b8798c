package policies

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// oldExpression is an expression of the object being replaced. It may go on using the newest CEL libraries.
type oldExpression struct {
	role   role
	source string
}

func (v *validator) accept(r role, source string) {
	if v.accepted == nil {
		v.accepted = map[oldExpression]bool{}
	}
	v.accepted[oldExpression{r, source}] = true
}

// wasAccepted looks where kube-apiserver looks, which for two roles is among another role's expressions.
func (v *validator) wasAccepted(r role, source string) bool {
	switch r {
	case conditionRole:
		source = strings.TrimSpace(source)
	case variableRole:
		r = validationRole
	case jsonPatchRole:
		r = applyConfigurationRole
	}
	return v.accepted[oldExpression{r, source}]
}

// acceptOldPolicy notes the old policy's expressions and returns its common part. old may be nil.
func (v *validator) acceptOldPolicy(old runtime.Object) *commonSpec {
	var common commonSpec
	switch old := old.(type) {
	case *admissionregistrationv1.ValidatingAdmissionPolicy:
		common = validatingCommon(old.Spec)
		for _, validation := range old.Spec.Validations {
			v.accept(validationRole, validation.Expression)
			v.accept(messageRole, validation.MessageExpression)
		}
		for _, annotation := range old.Spec.AuditAnnotations {
			v.accept(annotationRole, annotation.ValueExpression)
		}
	case *admissionregistrationv1.MutatingAdmissionPolicy:
		common = mutatingCommon(old.Spec)
		for _, mutation := range old.Spec.Mutations {
			if mutation.ApplyConfiguration != nil {
				v.accept(applyConfigurationRole, mutation.ApplyConfiguration.Expression)
			}
		}
	default:
		return nil
	}
	for _, condition := range common.conditions {
		v.accept(conditionRole, condition.Expression)
	}
	return &common
}

// policyConditions does not refuse conditions that an update leaves as they were.
func (v *validator) policyConditions(path *field.Path, spec commonSpec, old *commonSpec) []Condition {
	if old == nil || !equality.Semantic.DeepEqual(spec.paramKind, old.paramKind) || !slices.Equal(spec.conditions, old.conditions) {
		return v.conditions(path, spec.conditions)
	}
	lenient := validator{stored: true, version: v.version, hasParams: v.hasParams}
	compiled := lenient.conditions(path, spec.conditions)
	for i, condition := range compiled {
		if condition.Expression == nil {
			v.problems = append(v.problems, problem{
				Error:   field.Invalid(path.Index(i).Child("expression"), nil, ""),
				message: "the update is accepted because the conditions are unchanged, but this one does not compile, so the policy cannot run",
				warning: true,
			})
		}
	}
	return compiled
}

// webhookLeniency names the faults that the old configuration had, and that an update may therefore have.
type webhookLeniency struct {
	conditions, sideEffects, reviewVersions, repeatedNames, labelValues bool
}

func (v *validator) acceptOldWebhooks(hooks, old []webhook) (lenient webhookLeniency) {
	lenient.conditions = slices.EqualFunc(hooks, old, func(a, b webhook) bool { return slices.Equal(a.MatchConditions, b.MatchConditions) })
	names := map[string]bool{}
	for _, hook := range old {
		for _, condition := range hook.MatchConditions {
			v.accept(conditionRole, condition.Expression)
		}
		if hook.SideEffects == nil || !slices.Contains(harmlessSideEffects, *hook.SideEffects) {
			lenient.sideEffects = true
		}
		if len(hook.AdmissionReviewVersions) > 0 && !slices.ContainsFunc(hook.AdmissionReviewVersions, isKnownReviewVersion) {
			lenient.reviewVersions = true
		}
		if repeats(names, hook.Name) {
			lenient.repeatedNames = true
		}
		var strict validator
		strict.selectors(nil, hook.NamespaceSelector, hook.ObjectSelector, false)
		if len(strict.problems) > 0 {
			lenient.labelValues = true
		}
	}
	return lenient
}

package policies

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/cel"
)

func (v *validator) mutatingPolicy(object *admissionregistrationv1.MutatingAdmissionPolicy, old runtime.Object) *Policy {
	spec := object.Spec
	policy := v.policy(Mutating, object.ObjectMeta, mutatingCommon(spec), old)
	if len(spec.Mutations) == 0 {
		v.add(field.Required(specPath.Child("mutations"), "mutations must contain at least one item"))
	}
	for i, written := range spec.Mutations {
		expression := v.mutation(specPath.Child("mutations").Index(i), written, policy.Variables)
		policy.Mutations = append(policy.Mutations, Mutation{PatchType: written.PatchType, Expression: expression})
	}
	policy.ReinvocationPolicy = spec.ReinvocationPolicy
	if spec.ReinvocationPolicy == "" {
		v.add(field.Required(specPath.Child("reinvocationPolicy"), ""))
	} else {
		v.reinvocationPolicy(specPath, &spec.ReinvocationPolicy)
	}
	return policy
}

func (v *validator) reinvocationPolicy(parent *field.Path, policy *admissionregistrationv1.ReinvocationPolicyType) {
	oneOf(v, parent.Child("reinvocationPolicy"), policy,
		admissionregistrationv1.IfNeededReinvocationPolicy, admissionregistrationv1.NeverReinvocationPolicy)
}

// patchBody is the field of a mutation that belongs to one patchType.
type patchBody struct {
	name       string
	role       role
	expression *string // It is nil when the field is absent.
}

func (v *validator) mutation(path *field.Path, written admissionregistrationv1.Mutation, variables []cel.Variable) *cel.Expression {
	apply, patch := patchBody{name: "applyConfiguration", role: applyConfigurationRole}, patchBody{name: "jsonPatch", role: jsonPatchRole}
	if written.ApplyConfiguration != nil {
		apply.expression = &written.ApplyConfiguration.Expression
	}
	if written.JSONPatch != nil {
		patch.expression = &written.JSONPatch.Expression
	}

	var chosen, other patchBody
	switch written.PatchType {
	case admissionregistrationv1.PatchTypeApplyConfiguration:
		chosen, other = apply, patch
	case admissionregistrationv1.PatchTypeJSONPatch:
		chosen, other = patch, apply
	case "":
		v.add(field.Required(path.Child("patchType"), ""))
		return nil
	default:
		oneOf(v, path.Child("patchType"), &written.PatchType,
			admissionregistrationv1.PatchTypeApplyConfiguration, admissionregistrationv1.PatchTypeJSONPatch)
		return nil
	}

	when := "be specified when patchType is " + string(written.PatchType)
	if other.expression != nil {
		v.invalid(path.Child(other.name), "{"+other.name+"}", "must not "+when)
	}
	switch {
	case chosen.expression == nil:
		v.add(field.Required(path.Child(chosen.name), "must "+when))
	case isBlank(*chosen.expression):
		v.add(field.Required(path.Child(chosen.name, "expression"), ""))
	default:
		return v.compile(path.Child(chosen.name, "expression"), *chosen.expression, chosen.role, variables)
	}
	return nil
}

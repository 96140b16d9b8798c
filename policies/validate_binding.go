package policies

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (v *validator) validatingBinding(object *admissionregistrationv1.ValidatingAdmissionPolicyBinding) *Binding {
	spec := object.Spec
	binding := &Binding{
		Phase: Validating, Name: object.Name, PolicyName: spec.PolicyName,
		Match: spec.MatchResources, ParamRef: spec.ParamRef, Actions: spec.ValidationActions,
	}
	v.binding(object.ObjectMeta, binding)
	v.actions(specPath.Child("validationActions"), binding.Actions)
	return binding
}

func (v *validator) mutatingBinding(object *admissionregistrationv1.MutatingAdmissionPolicyBinding) *Binding {
	spec := object.Spec
	binding := &Binding{Phase: Mutating, Name: object.Name, PolicyName: spec.PolicyName, Match: spec.MatchResources, ParamRef: spec.ParamRef}
	v.binding(object.ObjectMeta, binding)
	return binding
}

func (v *validator) binding(meta metav1.ObjectMeta, binding *Binding) {
	defaultMatch(binding.Match)
	v.metadata(meta)
	if path := specPath.Child("policyName"); binding.PolicyName == "" {
		v.add(field.Required(path, ""))
	} else {
		v.invalid(path, binding.PolicyName, apivalidation.NameIsDNSSubdomain(binding.PolicyName, false)...)
	}
	if binding.ParamRef != nil {
		v.paramRef(specPath.Child("paramRef"), binding.ParamRef)
	}
	binding.DefaultParams = v.defaultParams(meta, binding.ParamRef)
	v.match(specPath.Child("matchResources"), binding.Match, binding.Phase)
}

func (v *validator) paramRef(path *field.Path, ref *admissionregistrationv1.ParamRef) {
	v.invalid(path.Child("name"), ref.Name, content.IsPathSegmentName(ref.Name)...)
	v.add(metav1validation.ValidateLabelSelector(ref.Selector, metav1validation.LabelSelectorValidationOptions{}, path.Child("selector"))...)
	if ref.Name != "" && ref.Selector != nil {
		const detail = "name and selector are mutually exclusive"
		v.add(field.Forbidden(path.Child("name"), detail), field.Forbidden(path.Child("selector"), detail))
	}
	if ref.Name == "" && ref.Selector == nil {
		v.add(field.Required(path, "one of name or selector must be specified"))
	}
	if action := ref.ParameterNotFoundAction; action == nil || *action == "" {
		v.add(field.Required(path.Child("parameterNotFoundAction"), ""))
	} else {
		oneOf(v, path.Child("parameterNotFoundAction"), action, admissionregistrationv1.DenyAction, admissionregistrationv1.AllowAction)
	}
}

func (v *validator) actions(path *field.Path, actions []admissionregistrationv1.ValidationAction) {
	if len(actions) == 0 {
		v.add(field.Required(path, "at least one validation action is required"))
	}
	seen := map[admissionregistrationv1.ValidationAction]bool{}
	for i, action := range actions {
		oneOf(v, path.Index(i), &action, admissionregistrationv1.Audit, admissionregistrationv1.Deny, admissionregistrationv1.Warn)
		if repeats(seen, action) {
			v.add(field.Duplicate(path.Index(i), action))
		}
	}
	if seen[admissionregistrationv1.Deny] && seen[admissionregistrationv1.Warn] {
		v.invalid(path, actions, "must not contain both Deny and Warn "+
			"(repeating the same validation failure information in the API response and headers serves no purpose)")
	}
}

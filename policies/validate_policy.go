package policies

import (
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var specPath = field.NewPath("spec")

// commonSpec is the part of the spec that both kinds of policy have.
type commonSpec struct {
	failurePolicy *admissionregistrationv1.FailurePolicyType
	paramKind     *admissionregistrationv1.ParamKind
	match         *admissionregistrationv1.MatchResources
	conditions    []admissionregistrationv1.MatchCondition
	variables     []admissionregistrationv1.Variable
}

func validatingCommon(s admissionregistrationv1.ValidatingAdmissionPolicySpec) commonSpec {
	return commonSpec{s.FailurePolicy, s.ParamKind, s.MatchConstraints, s.MatchConditions, s.Variables}
}

func mutatingCommon(s admissionregistrationv1.MutatingAdmissionPolicySpec) commonSpec {
	return commonSpec{s.FailurePolicy, s.ParamKind, s.MatchConstraints, s.MatchConditions, s.Variables}
}

func (v *validator) policy(phase Phase, meta metav1.ObjectMeta, spec commonSpec, old runtime.Object) *Policy {
	setDefault(&spec.failurePolicy, admissionregistrationv1.Fail)
	defaultMatch(spec.match)

	v.metadata(meta)
	v.failurePolicy(specPath, spec.failurePolicy)
	v.extended = meta.Annotations[ExtendedCELAnnotation] == "true" && !v.native
	v.hasParams = spec.paramKind != nil
	if v.hasParams {
		v.paramAPIVersion(specPath.Child("paramKind", "apiVersion"), spec.paramKind.APIVersion)
		v.paramKind(specPath.Child("paramKind", "kind"), spec.paramKind.Kind)
	}
	matchPath := specPath.Child("matchConstraints")
	v.match(matchPath, spec.match, phase)
	if spec.match == nil {
		v.add(field.Required(matchPath, ""))
	} else if len(spec.match.ResourceRules) == 0 {
		v.add(field.Required(matchPath.Child("resourceRules"), ""))
	}
	oldSpec := v.acceptOldPolicy(old)
	return &Policy{
		Phase:         phase,
		Name:          meta.Name,
		Annotations:   meta.Annotations,
		Match:         spec.match,
		ParamKind:     spec.paramKind,
		FailurePolicy: *spec.failurePolicy,
		Conditions:    v.policyConditions(specPath.Child("matchConditions"), spec, oldSpec),
		Variables:     v.variables(specPath.Child("variables"), spec.variables),
	}
}

func (v *validator) failurePolicy(parent *field.Path, policy *admissionregistrationv1.FailurePolicyType) {
	oneOf(v, parent.Child("failurePolicy"), policy, admissionregistrationv1.Fail, admissionregistrationv1.Ignore)
}

func (v *validator) paramAPIVersion(path *field.Path, apiVersion string) {
	if apiVersion == "" {
		v.add(field.Required(path, ""))
		return
	}
	parsed, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		v.invalid(path, apiVersion, err.Error())
		return
	}
	if details := validation.IsDNS1123Subdomain(parsed.Group); parsed.Group != "" && len(details) > 0 {
		v.invalid(path, parsed.Group, strings.Join(details, ","))
	}
	if parsed.Version == "" {
		v.invalid(path, apiVersion, "version must be specified")
	} else if details := validation.IsDNS1035Label(parsed.Version); len(details) > 0 {
		v.invalid(path, parsed.Version, strings.Join(details, ","))
	}
}

func (v *validator) paramKind(path *field.Path, kind string) {
	if kind == "" {
		v.add(field.Required(path, ""))
	} else if details := validation.IsDNS1035Label(strings.ToLower(kind)); len(details) > 0 {
		v.invalid(path, kind, "may have mixed case, but should otherwise match: "+strings.Join(details, ","))
	}
}

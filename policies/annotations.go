package policies

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
)

// The annotations by which a policy asks for more than Kubernetes does. Each is on when it is "true".
const (
	ObserveAnnotation                 = "celgate.dev/observe"
	PodTemplatesAnnotation            = "celgate.dev/pod-templates"
	AllowExistingViolationsAnnotation = "celgate.dev/allow-existing-violations"
	ExtendedCELAnnotation             = "celgate.dev/extended-cel"
)

// DefaultParamsAnnotation, on a binding, holds the JSON of the params to use while paramRef finds none.
const DefaultParamsAnnotation = "celgate.dev/default-params"

// Observe reports whether the policy only notes what it would deny or patch.
func (p *Policy) Observe() bool { return p.Annotations[ObserveAnnotation] == "true" }

// PodTemplates reports whether the policy also judges the Pods that workloads would create.
func (p *Policy) PodTemplates() bool {
	return p.Phase == Validating && p.Annotations[PodTemplatesAnnotation] == "true"
}

// AllowExistingViolations reports whether an update may fail a validation that the old object failed too.
func (p *Policy) AllowExistingViolations() bool {
	return p.Annotations[AllowExistingViolationsAnnotation] == "true"
}

// ExtendedCEL reports whether the policy may look up other objects, and call the functions that Kubernetes lacks.
func (p *Policy) ExtendedCEL() bool { return p.Annotations[ExtendedCELAnnotation] == "true" }

// ownAnnotations refuses a switch that would silently do nothing.
func (v *validator) ownAnnotations(p *Policy) {
	path := field.NewPath("metadata", "annotations")
	for _, name := range []string{ObserveAnnotation, PodTemplatesAnnotation, AllowExistingViolationsAnnotation, ExtendedCELAnnotation} {
		value, given := p.Annotations[name]
		switch {
		case !given || value == "false":
		case value != "true":
			v.add(field.NotSupported(path.Key(name), value, []string{"true", "false"}))
		case name != ObserveAnnotation && name != ExtendedCELAnnotation && p.Phase != Validating:
			v.add(field.Forbidden(path.Key(name), "only a ValidatingAdmissionPolicy may have it"))
		case name == PodTemplatesAnnotation && p.Match != nil && !p.MatchesPodCreation():
			v.add(field.Forbidden(path.Key(name), "no rule of the policy matches the creation of a Pod"))
		}
	}
}

func (v *validator) defaultParams(meta metav1.ObjectMeta, ref *admissionregistrationv1.ParamRef) (params map[string]any) {
	written, given := meta.Annotations[DefaultParamsAnnotation]
	switch path := field.NewPath("metadata", "annotations").Key(DefaultParamsAnnotation); {
	case !given:
	case ref == nil:
		v.add(field.Forbidden(path, "the binding has no paramRef"))
	case utiljson.Unmarshal([]byte(written), &params) != nil || params == nil:
		v.invalid(path, field.OmitValueType{}, `must be a JSON object, such as {"data": {"limit": "3"}}`)
	}
	return params
}

// MatchesPodCreation reports whether one of the policy's rules does.
func (p *Policy) MatchesPodCreation() bool {
	pods := corev1.SchemeGroupVersion.WithResource("pods")
	creation := admission.NewAttributesRecord(nil, nil, corev1.SchemeGroupVersion.WithKind("Pod"), "some", "", pods, "", admission.Create, nil, false, nil)
	return slices.ContainsFunc(p.Match.ResourceRules, func(rule admissionregistrationv1.NamedRuleWithOperations) bool {
		return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: creation}).Matches()
	})
}

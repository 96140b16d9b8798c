package policies

import (
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/cel"
)

const (
	maxAuditAnnotations     = 20
	maxValueExpressionBytes = 5 << 10
)

func (v *validator) validatingPolicy(object *admissionregistrationv1.ValidatingAdmissionPolicy, old runtime.Object) *Policy {
	spec := object.Spec
	// kube-apiserver declares the name `variables` to this kind only when it has some.
	v.noVariables = len(spec.Variables) == 0
	policy := v.policy(Validating, object.ObjectMeta, validatingCommon(spec), old)
	if len(spec.Validations) == 0 && len(spec.AuditAnnotations) == 0 {
		const detail = "validations or auditAnnotations must contain at least one item"
		v.add(field.Required(specPath.Child("validations"), detail), field.Required(specPath.Child("auditAnnotations"), detail))
	}
	for i, written := range spec.Validations {
		policy.Validations = append(policy.Validations, v.validation(specPath.Child("validations").Index(i), written, policy.Variables))
	}
	policy.AuditAnnotations = v.auditAnnotations(specPath.Child("auditAnnotations"), spec.AuditAnnotations, policy)
	return policy
}

func (v *validator) validation(path *field.Path, written admissionregistrationv1.Validation, variables []cel.Variable) Validation {
	compiled := Validation{Message: written.Message}
	if isBlank(written.Expression) {
		v.add(field.Required(path.Child("expression"), "expression is not specified"))
	} else {
		compiled.Expression = v.compile(path.Child("expression"), written.Expression, validationRole, variables)
	}
	if !isBlank(written.MessageExpression) {
		compiled.MessageExpression = v.compile(path.Child("messageExpression"), written.MessageExpression, messageRole, variables)
	} else if written.MessageExpression != "" {
		v.invalid(path.Child("messageExpression"), written.MessageExpression, "must be non-empty if specified")
	}
	if written.Message != "" && isBlank(written.Message) {
		v.invalid(path.Child("message"), written.Message, "must be non-empty if specified")
	} else if strings.ContainsAny(strings.TrimSpace(written.Message), "\r\n") {
		v.invalid(path.Child("message"), written.Message, "must not contain line breaks")
	}
	if written.Reason != nil {
		compiled.Reason = *written.Reason
		oneOf(v, path.Child("reason"), written.Reason,
			metav1.StatusReasonForbidden, metav1.StatusReasonInvalid, metav1.StatusReasonRequestEntityTooLarge)
	}
	return compiled
}

func (v *validator) auditAnnotations(path *field.Path, annotations []admissionregistrationv1.AuditAnnotation, policy *Policy) (compiled []AuditAnnotation) {
	if len(annotations) > maxAuditAnnotations {
		v.invalid(path, field.OmitValueType{}, fmt.Sprintf("must not have more than %d auditAnnotations", maxAuditAnnotations))
	}
	keys := map[string]bool{}
	for i, annotation := range annotations {
		keyPath, valuePath := path.Index(i).Child("key"), path.Index(i).Child("valueExpression")
		if policy.Name == "" {
			v.invalid(keyPath, annotation.Key, "requires metadata.name be non-empty")
		} else {
			published := policy.Name + "/" + annotation.Key
			v.invalid(keyPath, published, validation.IsQualifiedName(published)...)
		}
		if repeats(keys, annotation.Key) {
			v.add(field.Duplicate(keyPath, annotation.Key))
		}
		switch size := len(strings.TrimSpace(annotation.ValueExpression)); {
		case size == 0:
			v.add(field.Required(valuePath, "valueExpression is not specified"))
		case size > maxValueExpressionBytes:
			v.add(field.Required(valuePath, fmt.Sprintf("must not exceed %d bytes in length", maxValueExpressionBytes)))
		default:
			value := v.compile(valuePath, annotation.ValueExpression, annotationRole, policy.Variables)
			compiled = append(compiled, AuditAnnotation{Key: annotation.Key, Value: value})
		}
	}
	return compiled
}

package policies

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/object"
)

// Phase tells the validating kinds from the mutating ones. Each phase has names of its own.
type Phase string

const (
	Validating Phase = "Validating"
	Mutating   Phase = "Mutating"
	Generating Phase = "Generating"
)

// Policy is a ValidatingAdmissionPolicy, a MutatingAdmissionPolicy or a GeneratingPolicy. It is immutable.
type Policy struct {
	Phase         Phase
	Name          string
	Annotations   map[string]string
	Match         *admissionregistrationv1.MatchResources
	ParamKind     *admissionregistrationv1.ParamKind
	FailurePolicy admissionregistrationv1.FailurePolicyType
	// Native is set for a policy that kube-apiserver itself runs. It comes before celgate's own, and no exception applies to it.
	Native     bool
	Conditions []Condition
	Variables  []cel.Variable
	// Lookups are the other objects that the expressions can read.
	Lookups []cel.Lookup

	// Only when validating.
	Validations      []Validation
	AuditAnnotations []AuditAnnotation

	// Only when mutating.
	Mutations          []Mutation
	ReinvocationPolicy admissionregistrationv1.ReinvocationPolicyType

	// Only when generating.
	Generate []Template
}

// Condition is one of a policy's matchConditions.
type Condition struct {
	Name       string
	Expression *cel.Expression
}

// Validation is one check of a validating policy.
type Validation struct {
	Expression        *cel.Expression
	MessageExpression *cel.Expression // It is nil when the policy gives none.
	Message           string
	Reason            metav1.StatusReason // It is empty when the policy gives none.
}

// AuditAnnotation is a value that a validating policy adds to the audit log.
type AuditAnnotation struct {
	Key   string
	Value *cel.Expression
}

// Mutation is one change of a mutating policy.
type Mutation struct {
	PatchType  admissionregistrationv1.PatchType
	Expression *cel.Expression
}

// Binding puts the policy of the same phase named PolicyName into effect. It is immutable.
type Binding struct {
	Phase      Phase
	Name       string
	PolicyName string
	Native     bool
	Match      *admissionregistrationv1.MatchResources // It is nil when the binding narrows nothing.
	ParamRef   *admissionregistrationv1.ParamRef
	Actions    []admissionregistrationv1.ValidationAction // Only a validating binding has them.
	// DefaultParams is the unstructured object that stands in when ParamRef finds none. It is nil unless the binding gives one.
	DefaultParams map[string]any
}

// Selects reports whether the binding's paramRef has the name of an unstructured object, or its labels. It does not look at the namespace.
func (b *Binding) Selects(param map[string]any) bool {
	if b.ParamRef == nil || b.ParamRef.Selector == nil {
		return b.ParamRef != nil && b.ParamRef.Name == object.Name(param)
	}
	selector, _ := metav1.LabelSelectorAsSelector(b.ParamRef.Selector) // It was validated when it was loaded.
	return selector.Matches(labels.Set((&unstructured.Unstructured{Object: param}).GetLabels()))
}

package policies

import (
	"crypto/sha256"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checked is the verdict on one object. With an error, it has neither policy nor binding.
type checked struct {
	policy    *Policy
	binding   *Binding
	exception *Exception
	workload  *WorkloadKind
	problems  []problem
}

// check decodes, defaults, validates and compiles a manifest of an admission kind. encoded is its JSON.
func check(m parsed, encoded []byte, with settings) checked {
	object := admissionKinds[m.Type.Kind].empty()
	problems, decoded := m.decode(encoded, object)
	if !decoded {
		return checked{problems: problems}
	}
	generateName(object, encoded)

	v := &validator{problems: problems, stored: with.stored, native: with.native, version: with.version}
	earlier := with.old.find(m.identity())
	var result checked
	switch object := object.(type) {
	case *admissionregistrationv1.ValidatingAdmissionPolicy:
		result.policy = v.validatingPolicy(object, earlier)
	case *admissionregistrationv1.MutatingAdmissionPolicy:
		result.policy = v.mutatingPolicy(object, earlier)
	case *admissionregistrationv1.ValidatingAdmissionPolicyBinding:
		result.binding = v.validatingBinding(object)
	case *admissionregistrationv1.MutatingAdmissionPolicyBinding:
		result.binding = v.mutatingBinding(object)
	case *exceptionDocument:
		result.exception = v.exception(object)
	case *workloadDocument:
		result.workload = v.workloadKind(object)
	case *generatorDocument:
		result.policy = v.generator(object)
	case runtime.Object:
		v.webhookConfiguration(object, earlier)
	}
	if result.policy != nil {
		v.ownAnnotations(result.policy)
		v.descriptions(result.policy)
	}
	if len(v.problems) > 0 {
		result = checked{problems: v.problems}
	} else if result.policy != nil {
		result.policy.Lookups = result.policy.findLookups()
	}
	if with.native {
		return result.native(m, object, with)
	}
	return result
}

// generateName honours metadata.generateName. The suffix comes from the content, so every load agrees on it.
func generateName(object metav1.Object, content []byte) {
	if object.GetName() == "" && object.GetGenerateName() != "" {
		object.SetName(fmt.Sprintf("%.58s%.5s", object.GetGenerateName(), fmt.Sprintf("%x", sha256.Sum256(content))))
	}
}

// validator collects the problems of one object. Its paths, error types and texts are kube-apiserver's,
// quirks included.
type validator struct {
	problems []problem

	// What the object's expressions are compiled with.
	stored, native, extended             bool
	hasParams, noVariables, noAuthorizer bool
	version                              Version
	accepted                             map[oldExpression]bool
}

func (v *validator) add(errs ...*field.Error) {
	for _, err := range errs {
		v.problems = append(v.problems, problem{Error: err})
	}
}

// invalid adds an error for each of the details, as apimachinery's checks of strings return them.
func (v *validator) invalid(path *field.Path, value any, details ...string) {
	for _, detail := range details {
		v.add(field.Invalid(path, value, detail))
	}
}

// oneOf accepts a nil value.
func oneOf[T ~string](v *validator, path *field.Path, value *T, supported ...T) {
	if value != nil && !slices.Contains(supported, *value) {
		v.add(field.NotSupported(path, *value, supported))
	}
}

// repeats says whether value was seen before, and records it.
func repeats[T comparable](seen map[T]bool, value T) bool {
	before := seen[value]
	seen[value] = true
	return before
}

func (v *validator) metadata(meta metav1.ObjectMeta) {
	// kube-apiserver overwrites these before it validates a cluster-scoped object.
	meta.Namespace, meta.Generation, meta.ManagedFields = "", 0, nil
	v.add(apivalidation.ValidateObjectMeta(&meta, false, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)
}

package engine

import (
	"fmt"

	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

const nameLabel = corev1.LabelMetadataName

// Namespace is a namespace as policies see it. It is immutable.
type Namespace struct {
	value  ref.Val
	labels *values.Map
	// undefined is all that is known of a namespace that no file defines.
	undefined map[string]any
	// why says what is wrong with an undefined namespace, and what to do.
	why string
}

var shownMetadata = []string{
	"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
	"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "finalizers",
}

// NewNamespace keeps what Kubernetes shows of an unstructured Namespace: no type, owners or managedFields.
func NewNamespace(namespace map[string]any) *Namespace {
	namespace = WithoutPatchesAnnotation(namespace)
	value := values.Shared(object.Map{
		"metadata": object.Pick(object.Child(namespace, "metadata"), shownMetadata...),
		"spec":     object.Pick(object.Child(namespace, "spec"), "finalizers"),
		"status":   object.Pick(object.Child(namespace, "status"), "phase", "conditions"),
	})
	return &Namespace{value: value, labels: labelsOf(value.(*values.Map))}
}

// UndefinedNamespace is a namespace of which only the name is known. A policy that reads more leaves the answer Unknown,
// with the reason why, such as "is not defined".
func UndefinedNamespace(name, why string) *Namespace {
	known := map[string]any{"metadata": map[string]any{"name": name, "labels": map[string]any{nameLabel: name}}}
	return &Namespace{undefined: known, why: why, labels: labelsOf(values.Shared(known).(*values.Map))}
}

func (r *inputs) findNamespace() (*Namespace, error) {
	if r.namespace == nil && r.namespaceErr == nil {
		r.namespace, r.namespaceErr = r.engine.world.Namespaces.Namespace(r.ctx, r.request.Namespace)
	}
	return r.namespace, r.namespaceErr
}

// namespaceObject is read only after findNamespace has succeeded.
func (r *inputs) namespaceObject() ref.Val {
	if r.namespace.undefined != nil {
		return values.Partial(r.namespace.undefined, r.needsNamespace)
	}
	return r.namespace.value
}

func (r *inputs) needsNamespace() {
	r.decision.markUndecidable(fmt.Sprintf("a policy reads more than the name of namespace %q, which %s", r.request.Namespace, r.namespace.why))
}

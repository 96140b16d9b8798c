package engine

import (
	"fmt"

	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/cel/values"
)

const nameLabel = corev1.LabelMetadataName

// Namespace is a namespace as policies see it. It is immutable.
type Namespace struct {
	value  ref.Val
	labels *values.Map
	// undefined is all that is known of a namespace that no file defines.
	undefined map[string]any
}

var shownMetadata = []string{
	"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
	"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "finalizers",
}

// NewNamespace keeps what Kubernetes shows of an unstructured Namespace: no type, owners or managedFields.
func NewNamespace(object map[string]any) *Namespace {
	pick := func(from any, keys ...string) map[string]any {
		fields, _ := from.(map[string]any)
		picked := map[string]any{}
		for _, key := range keys {
			if v := fields[key]; v != nil {
				picked[key] = v
			}
		}
		return picked
	}
	object = WithoutPatchesAnnotation(object)
	value := values.Shared(map[string]any{
		"metadata": pick(object["metadata"], shownMetadata...),
		"spec":     pick(object["spec"], "finalizers"),
		"status":   pick(object["status"], "phase", "conditions"),
	})
	return &Namespace{value: value, labels: labelsOf(value.(*values.Map))}
}

func undefinedNamespace(name string) *Namespace {
	known := map[string]any{"metadata": map[string]any{"name": name, "labels": map[string]any{nameLabel: name}}}
	return &Namespace{undefined: known, labels: labelsOf(values.Shared(known).(*values.Map))}
}

func (r *evaluation) findNamespace() (*Namespace, error) {
	if r.namespace == nil && r.namespaceErr == nil {
		r.namespace, r.namespaceErr = r.world.Namespaces.Namespace(r.ctx, r.request.Namespace)
	}
	return r.namespace, r.namespaceErr
}

// namespaceObject is read only after findNamespace has succeeded.
func (r *evaluation) namespaceObject() ref.Val {
	if r.namespace.undefined != nil {
		return values.Partial(r.namespace.undefined, r.needsNamespace)
	}
	return r.namespace.value
}

func (r *evaluation) needsNamespace() {
	r.cannotTell(fmt.Sprintf("a policy reads more than the name of namespace %q, which is not defined: add its Namespace to the policy files", r.request.Namespace))
}

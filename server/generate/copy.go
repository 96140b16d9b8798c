package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func (r *reconciler) sourceKey(kind, name string) watchKey {
	resource, _ := meta.UnsafeGuessKindToResource(corev1.SchemeGroupVersion.WithKind(kind)) // it is ConfigMap or Secret
	return watchKey{role: sources, resource: resource, namespace: r.Namespace, name: name}
}

// copyData gives wanted the data and type of its source, if it has one.
func (r *reconciler) copyData(wanted *unstructured.Unstructured, from string) error {
	if from == "" {
		return nil
	}
	w := r.watches.find(r.sourceKey(wanted.GetKind(), from))
	if w == nil { // the policies are changing
		return errNotSynced
	}
	if err := w.ready(); err != nil {
		return err
	}
	source := w.get(r.Namespace + "/" + from)
	if source == nil {
		return fmt.Errorf("there is no %s %s/%s to copy", wanted.GetKind(), r.Namespace, from)
	}
	if source.GetKind() == "Secret" {
		var secret corev1.Secret
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source.Object, &secret); err != nil {
			return fmt.Errorf("the Secret %s cannot be read", from)
		}
		if r.holdsOwnCredentials(&secret) {
			return fmt.Errorf("the Secret %s holds celgate's own credentials, which are never copied", from)
		}
	}
	for _, field := range []string{"data", "binaryData", "type"} {
		if value, ok := source.Object[field]; ok {
			wanted.Object[field] = value
		}
	}
	return nil
}

package simulate

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Identity is what tells the objects of a cluster apart.
type Identity struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// IdentityOf puts a manifest that names no namespace in the given one, or else in "default", whatever its kind's scope.
func IdentityOf(manifest map[string]any, namespace string) Identity {
	namespace = cmp.Or(text(manifest, "metadata", "namespace"), namespace, metav1.NamespaceDefault)
	return Identity{kindOf(manifest).GroupKind(), namespace, text(manifest, "metadata", "name")}
}

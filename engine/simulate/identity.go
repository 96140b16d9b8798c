package simulate

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/object"
)

// Identity is what tells the objects of a cluster apart.
type Identity struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// IdentityOf puts a manifest that names no namespace in the given one, or else in "default", whatever its kind's scope.
func IdentityOf(manifest map[string]any, namespace string) Identity {
	return Identity{object.Kind(manifest).GroupKind(), cmp.Or(object.Namespace(manifest), namespace, metav1.NamespaceDefault), object.Name(manifest)}
}

package simulate

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
)

// Identity is what tells the objects of a cluster apart.
type Identity struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// Placed gives a built-in manifest a namespace, and reports whether it decodes.
func Placed(manifest map[string]any, namespace string) (map[string]any, bool) {
	kind, _ := kinds.Builtin().Kind(context.Background(), kindOf(manifest))
	if kind == nil {
		return manifest, false
	}
	decoded, _, err := kind.Decode(manifest)
	if err != nil {
		return manifest, false
	}
	return placed(decoded, namespace), true
}

// IdentityOf puts a manifest that names no namespace in the given one, or else in "default", whatever its kind's scope.
func IdentityOf(manifest map[string]any, namespace string) Identity {
	namespace = cmp.Or(text(manifest, "metadata", "namespace"), namespace, metav1.NamespaceDefault)
	return Identity{kindOf(manifest).GroupKind(), namespace, text(manifest, "metadata", "name")}
}

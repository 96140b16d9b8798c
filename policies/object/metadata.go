package object

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind returns a Kubernetes object's group, version and kind.
func Kind(o Map) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(Text(o, "apiVersion"), Text(o, "kind"))
}

// Name returns metadata.name.
func Name(o Map) string { return Text(o, "metadata.name") }

// Namespace returns metadata.namespace.
func Namespace(o Map) string { return Text(o, "metadata.namespace") }

// Describe names an object for people, as in "Pod default/web".
func Describe(o Map) string { return Text(o, "kind") + " " + path.Join(Namespace(o), Name(o)) }

// InNamespace sets metadata.namespace, or removes it when the namespace is empty.
func InNamespace(o Map, namespace string) Map {
	if namespace == "" {
		return Remove(o, "metadata.namespace")
	}
	return Set(o, "metadata.namespace", namespace)
}

// ShortenName fits a name into limit bytes. A longer name ends in a hash of the whole, so that it stays distinct.
func ShortenName(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	hash := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(name)))
	return strings.TrimRight(name[:limit-len(hash)], ".-") + hash
}

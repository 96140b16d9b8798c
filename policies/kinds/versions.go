package kinds

import (
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// At returns the registry without the built-in kinds that came after a minor version of Kubernetes.
func (r *Registry) At(minor uint) *Registry {
	kinds := maps.Clone(r.kinds)
	maps.DeleteFunc(kinds, func(_ schema.GroupVersionKind, k *Kind) bool { return k.Introduced() > minor })
	return newRegistry(kinds)
}

// Introduced is the first minor version of Kubernetes that serves a built-in kind. It is 0 for a custom kind.
func (k *Kind) Introduced() uint {
	if k.Custom() {
		return 0
	}
	first, _ := Lifetime(reflect.New(k.goType).Interface())
	return first
}

// Lifetime gives the first minor version of Kubernetes that can serve a pointer to an API type, and the first that no longer can, or 0.
func Lifetime(typed any) (introduced, removed uint) {
	if t, ok := typed.(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
		_, minor := t.APILifecycleIntroduced()
		introduced = uint(minor)
	}
	if t, ok := typed.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
		_, minor := t.APILifecycleRemoved()
		removed = uint(minor)
	}
	return introduced, removed
}

// IsClosedGroup is true for an API group that no CRD can add to: a built-in one, or one that is not a domain name.
func IsClosedGroup(group string) bool {
	for gvk := range Builtin().kinds {
		if gvk.Group == group {
			return true
		}
	}
	return group != "*" && !strings.Contains(group, ".")
}

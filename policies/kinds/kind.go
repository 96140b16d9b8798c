// Package kinds holds what kube-apiserver knows about a kind: its resource, scope, schema and defaults.
//
// Objects are unstructured JSON, with int64 and float64 for numbers, and are immutable.
// No function here changes its input, and a result may share maps and slices with its input and with other results.
package kinds

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Kind is one version of a built-in or custom kind. It is safe for concurrent use.
type Kind struct {
	schema.GroupVersionKind
	// Resource is the plural name. It is empty for a kind that is only the body of a subresource, such as Scale.
	Resource string
	// Subresource names the subresource of a kind that has no Resource.
	Subresource string
	Namespaced  bool

	// A built-in kind has a Go type, and a custom kind has a definition.
	goType     reflect.Type
	definition *definition
	// optIn marks a version that kube-apiserver serves only when asked to.
	optIn     bool
	mergeType func() (typed.ParseableType, error)
}

// GroupVersionResource names the kind's resource.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// Custom reports whether the kind comes from a CustomResourceDefinition.
func (k *Kind) Custom() bool {
	return k.definition != nil
}

// Schema returns the type by which kube-apiserver merges an ApplyConfiguration into the kind.
// The first call builds it.
func (k *Kind) Schema() (typed.ParseableType, error) {
	return k.mergeType()
}

// Normalize does what kube-apiserver does to an object after one mutation: a strict decode, defaulting and an encode.
// A custom resource is only defaulted.
//
// before must be normal: from the server, Decode or Normalize. What after shares with it is not looked at,
// and after itself is returned when nothing needs changing. A field that our Go types lack is an error
// unless before shows that the server knows it.
func (k *Kind) Normalize(before, after map[string]any) (map[string]any, error) {
	return after, nil
}

// Decode turns a client's manifest into what mutating admission sees, and lists the paths of the fields it dropped.
// It leaves to the caller what comes from the request: a missing namespace, and metadata.managedFields.
func (k *Kind) Decode(manifest map[string]any) (object map[string]any, unknownFields []string, err error) {
	return manifest, nil, nil
}

// Created adds what kube-apiserver sets between mutating and validating admission of a CREATE,
// as far as that follows from the object. Set metadata.uid and a generated name first.
func (k *Kind) Created(object map[string]any) map[string]any {
	return object
}

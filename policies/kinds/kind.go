// Package kinds holds what kube-apiserver knows about a kind: its resource, scope, schema and defaults.
//
// Objects are unstructured JSON, with int64 and float64 for numbers, and are immutable.
// No function here changes its input, and a result may share maps and slices with its input and with other results.
//
// Built-in kinds have the fields of the k8s.io/api version in go.mod, and the defaults of Kubernetes 1.34
// with its default feature gates and ImageVolume. test/defaults compares them with a real server. It is not a stable API.
package kinds

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/celgate/celgate/policies/object"
)

// Kind is one version of a built-in or custom kind. It is safe for concurrent use.
type Kind struct {
	schema.GroupVersionKind
	// Resource is the plural name. It is empty for a kind that is only the body of a subresource, such as Scale.
	Resource string
	// Subresource names the subresource of a kind that has no Resource.
	Subresource string
	Namespaced  bool

	apiVersion string
	// A built-in kind has a Go type and its shape, and a custom kind has a definition.
	goType     reflect.Type
	shape      func() *shape
	onCreate   []rule
	definition *customVersion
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

// ConvertsByName reports whether an object becomes one of another version when only its apiVersion is changed.
func (k *Kind) ConvertsByName() bool { return k.Custom() && !k.definition.hasWebhook }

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
	after, err := k.withTypeMeta(after)
	if err != nil {
		return nil, err
	}
	if k.Custom() {
		return k.definition.normalize(before, after)
	}
	w := walker{root: k.shape(), before: before}
	normal := w.record(w.root, before, after)
	if w.mistyped {
		return nil, typeError(k.goType, after)
	}
	if len(w.unknown) > 0 {
		return nil, unknownFieldsError(w.unknownPaths())
	}
	return normal, nil
}

// Decode turns a client's manifest into what mutating admission sees, and lists the paths of the fields it dropped.
// It leaves to the caller what comes from the request: a missing namespace, and metadata.managedFields.
func (k *Kind) Decode(manifest map[string]any) (decoded map[string]any, unknownFields []string, err error) {
	if manifest, err = k.withTypeMeta(manifest); err != nil {
		return nil, nil, err
	}
	if k.Custom() {
		if decoded, unknownFields, err = k.definition.decode(manifest); err != nil {
			return nil, nil, err
		}
	} else {
		w := walker{root: k.shape(), converts: true}
		decoded = w.record(w.root, nil, manifest)
		if w.mistyped {
			return nil, nil, typeError(k.goType, manifest)
		}
		unknownFields = w.unknownPaths()
	}
	if !k.Namespaced {
		decoded = object.Remove(decoded, "metadata.namespace")
	}
	slices.Sort(unknownFields)
	return decoded, unknownFields, nil
}

// DecodePod is Decode for a Pod that is made from a built-in workload's template. What it shares with a spec
// that the server has given defaults, which always include a scheduler, needs no second look.
func (k *Kind) DecodePod(pod, templateSpec map[string]any) (map[string]any, error) {
	if templateSpec["schedulerName"] != nil {
		w := walker{root: k.shape(), before: pod, converts: true, settledSpec: templateSpec}
		if decoded := w.record(w.root, nil, pod); !w.mistyped {
			return decoded, nil
		}
	}
	decoded, _, err := k.Decode(pod)
	return decoded, err
}

// Converted does to a mutated object what kube-apiserver does once the mutations are over: it converts it to its
// internal version, which moves a Secret's stringData to its data and makes aliases such as serviceAccount agree.
func (k *Kind) Converted(mutated map[string]any) map[string]any {
	if k.Custom() {
		return mutated
	}
	w := walker{root: k.shape(), before: mutated, converts: true}
	if converted := w.record(w.root, nil, mutated); !w.mistyped {
		return converted
	}
	return mutated
}

// Created adds to a normal object what kube-apiserver sets between mutating and validating admission of a CREATE.
// The object must be Identified. It leaves out what does not follow from the object:
// what is Allocated to a Service, and a CertificateSigningRequest's user.
func (k *Kind) Created(o map[string]any) map[string]any {
	if k.Custom() {
		return k.definition.created(o)
	}
	for _, apply := range k.onCreate {
		o = apply(o)
	}
	return o
}

// withTypeMeta supplies a missing apiVersion or kind, as a decoder that expects this kind does.
func (k *Kind) withTypeMeta(o object.Map) (object.Map, error) {
	for _, expected := range [][2]string{{"apiVersion", k.apiVersion}, {"kind", k.Kind}} {
		switch name, value := expected[0], expected[1]; o[name] {
		case value:
		case nil, "":
			o = object.SetKey(o, name, value)
		default:
			return nil, fmt.Errorf("%s must be %q, not %#v", name, value, o[name])
		}
	}
	return o, nil
}

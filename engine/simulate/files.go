package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

// files is a new cluster in which some objects were created.
type files struct {
	registry   *kinds.Registry
	namespaces map[string]*engine.Namespace
	params     map[schema.GroupVersionKind]*engine.ParamSet
	created    map[Identity]policies.Object
}

// Files returns the World of a new cluster that holds some objects, which get the server's defaults.
// It has no authorizer, so a policy that asks one leaves the answer Unknown.
func Files(objects []policies.Object) (engine.World, error) {
	registry, unreadable := manifest.Kinds(objects)
	f := &files{registry, map[string]*engine.Namespace{}, map[schema.GroupVersionKind]*engine.ParamSet{}, map[Identity]policies.Object{}}
	var problems []error
	for _, crd := range unreadable {
		problems = append(problems, fmt.Errorf("%s: %s", crd.Position, crd.Message))
	}
	for _, o := range objects {
		if err := f.create(o); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", o.Position, err))
		}
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		if f.namespaces[name] == nil {
			problems = append(problems, f.create(policies.Object{Content: object.Map{"apiVersion": "v1", "kind": "Namespace", "metadata": object.Map{"name": name}}}))
		}
	}
	return engine.World{Namespaces: f, Params: f, Kinds: registry, Versions: registry, Objects: f}, errors.Join(problems...)
}

func (f *files) create(o policies.Object) (err error) {
	content, gvk := o.Content, object.Kind(o.Content)
	// Without its definition, only the object can tell whether a kind has namespaces.
	namespaced := object.Namespace(content) != ""
	if kind := f.registry.Find(gvk); kind != nil && gvk != kinds.CRD {
		if content, _, err = kind.Decode(content); err != nil {
			return err
		}
		content, namespaced = kind.Created(content), kind.Namespaced
	}
	id := IdentityOf(content, "")
	if !namespaced {
		id.Namespace = ""
	}
	content = object.InNamespace(content, id.Namespace)
	if first, twice := f.created[id]; twice && !reflect.DeepEqual(first.Content, o.Content) {
		return fmt.Errorf("%s %q is defined differently at %s", gvk.Kind, id.Name, first.Position)
	}
	f.created[id] = o
	if gvk == namespaceKind {
		f.namespaces[id.Name] = engine.NewNamespace(content)
	}
	if f.params[gvk] == nil {
		f.params[gvk] = engine.NewParamSet(namespaced)
	}
	if f.params[gvk].Namespaced() != namespaced {
		return fmt.Errorf("only some objects of kind %s have a namespace: add its CustomResourceDefinition to say which is right", gvk.Kind)
	}
	f.params[gvk].Put(content)
	return nil
}

func (f *files) Namespace(_ context.Context, name string) (*engine.Namespace, error) {
	if namespace, ok := f.namespaces[name]; ok {
		return namespace, nil
	}
	return engine.UndefinedNamespace(name), nil
}

func (f *files) Objects(_ context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	if set := f.params[kind]; set != nil {
		return set.Objects(namespace)
	}
	return nil
}

var noNamespacedParams, noClusterParams = engine.NewParamSet(true), engine.NewParamSet(false)

func (f *files) Params(paramKind admissionregistrationv1.ParamKind, _ *admissionregistrationv1.ParamRef) (*engine.ParamSet, error) {
	gvk := schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind)
	if set, ok := f.params[gvk]; ok {
		return set, nil
	}
	for other := range f.params {
		if other.GroupKind() == gvk.GroupKind() {
			return nil, fmt.Errorf("the params of kind %s are not written as %s, and only kube-apiserver can convert them", gvk.Kind, paramKind.APIVersion)
		}
	}
	switch kind := f.registry.Find(gvk); {
	case kind == nil:
		return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
	case kind.Namespaced:
		return noNamespacedParams, nil
	}
	return noClusterParams, nil
}

// Identity is what tells the objects of a cluster apart.
type Identity struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// IdentityOf puts a manifest that names no namespace in the given one, or else in "default", whatever its kind's scope.
func IdentityOf(manifest map[string]any, namespace string) Identity {
	return Identity{object.Kind(manifest).GroupKind(), cmp.Or(object.Namespace(manifest), namespace, metav1.NamespaceDefault), object.Name(manifest)}
}

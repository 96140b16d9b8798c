package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

var (
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	crdKind       = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
)

// files is a new cluster in which some objects were created.
type files struct {
	registry   *kinds.Registry
	namespaces map[string]*Namespace
	params     map[schema.GroupVersionKind]*ParamSet
	created    map[objectKey]policies.Object
}

type objectKey struct {
	kind            schema.GroupKind
	namespace, name string
}

// Files returns the World of a new cluster that holds objects, which get the server's defaults. It has no authorizer.
func Files(objects []policies.Object) (World, error) {
	f := &files{
		registry:   kinds.Builtin(),
		namespaces: map[string]*Namespace{},
		params:     map[schema.GroupVersionKind]*ParamSet{},
		created:    map[objectKey]policies.Object{},
	}
	var problems []error
	try := func(o policies.Object, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", o.Position, err))
		}
	}
	for _, o := range objects {
		if kindOf(o.Content) == crdKind {
			extended, err := f.registry.With(o.Content)
			f.registry = cmp.Or(extended, f.registry)
			try(o, err)
		}
	}
	for _, o := range objects {
		try(o, f.create(o))
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		if f.namespaces[name] == nil {
			o := policies.Object{Content: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}}
			try(o, f.create(o))
		}
	}
	return World{Namespaces: f, Params: f, Kinds: f.registry, Versions: f.registry, Objects: f}, errors.Join(problems...)
}

func kindOf(object map[string]any) schema.GroupVersionKind {
	return (&unstructured.Unstructured{Object: object}).GroupVersionKind()
}

func (f *files) create(o policies.Object) (err error) {
	object, gvk := &unstructured.Unstructured{Object: o.Content}, kindOf(o.Content)
	// Without its definition, only the object can tell whether a kind has namespaces.
	namespaced := object.GetNamespace() != ""
	if kind, _ := f.registry.Kind(context.Background(), gvk); kind != nil && gvk != crdKind {
		if object.Object, _, err = kind.Decode(o.Content); err != nil {
			return err
		}
		object.Object, namespaced = kind.Created(object.Object), kind.Namespaced
	}
	placeIn(object, namespaced)
	key := objectKey{gvk.GroupKind(), object.GetNamespace(), object.GetName()}
	if first, twice := f.created[key]; twice && !reflect.DeepEqual(first.Content, o.Content) {
		return fmt.Errorf("%s %q is defined differently at %s", gvk.Kind, key.name, first.Position)
	}
	f.created[key] = o
	if gvk == namespaceKind {
		f.namespaces[key.name] = NewNamespace(object.Object)
	}
	if f.params[gvk] == nil {
		f.params[gvk] = NewParamSet(namespaced)
	}
	if f.params[gvk].namespaced != namespaced {
		return fmt.Errorf("only some objects of kind %s have a namespace: add its CustomResourceDefinition to say which is right", gvk.Kind)
	}
	f.params[gvk].Put(object.Object)
	return nil
}

// placeIn gives an object the namespace that kubectl and the server would, without changing the maps that it shares.
func placeIn(object *unstructured.Unstructured, namespaced bool) {
	namespace := ""
	if namespaced {
		namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	object.Object = maps.Clone(object.Object)
	object.Object["metadata"] = map[string]any{}
	maps.Copy(object.Object["metadata"].(map[string]any), metadata)
	object.SetNamespace(namespace)
}

func (f *files) Namespace(_ context.Context, name string) (*Namespace, error) {
	if namespace, ok := f.namespaces[name]; ok {
		return namespace, nil
	}
	return undefinedNamespace(name), nil
}

func (f *files) Objects(_ context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	if set := f.params[kind]; set != nil {
		return set.Objects(namespace)
	}
	return nil
}

var noNamespacedParams, noClusterParams = NewParamSet(true), NewParamSet(false)

func (f *files) Params(paramKind admissionregistrationv1.ParamKind, _ *admissionregistrationv1.ParamRef) (*ParamSet, error) {
	gvk := schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind)
	if set, ok := f.params[gvk]; ok {
		return set, nil
	}
	for other := range f.params {
		if other.GroupKind() == gvk.GroupKind() {
			return nil, fmt.Errorf("the params of kind %s are not written as %s, and only kube-apiserver can convert them", gvk.Kind, paramKind.APIVersion)
		}
	}
	switch kind, _ := f.registry.Kind(context.Background(), gvk); {
	case kind == nil:
		return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
	case kind.Namespaced:
		return noNamespacedParams, nil
	}
	return noClusterParams, nil
}

package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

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

// Cluster describes a new cluster in which some objects were created. They get the server's defaults.
type Cluster struct {
	Objects []policies.Object
	// Version selects the built-in kinds, and the few answers of CEL that depend on it.
	Version policies.Version
	// NamespaceLabels, unless nil, are those of every namespace that no object defines. They are also added to that of Namespace.
	NamespaceLabels map[string]string
	Namespace       string
}

// Files returns the World of a new cluster of the newest version that holds some objects.
func Files(objects []policies.Object) (engine.World, error) { return Cluster{Objects: objects}.World() }

// files is the World of a Cluster.
type files struct {
	cluster    Cluster
	registry   *kinds.Registry
	namespaces map[string]*engine.Namespace
	params     map[schema.GroupVersionKind]*engine.ParamSet
	created    map[Identity]policies.Object
}

// World has no authorizer, so a policy that asks one leaves the answer Unknown.
func (c Cluster) World() (engine.World, error) {
	registry, unreadable := manifest.Kinds(c.Objects)
	f := &files{c, registry.At(c.Version.Minor()), map[string]*engine.Namespace{}, map[schema.GroupVersionKind]*engine.ParamSet{}, map[Identity]policies.Object{}}
	var problems []error
	for _, crd := range unreadable {
		problems = append(problems, fmt.Errorf("%s: %s", crd.Position, crd.Message))
	}
	for _, o := range c.Objects {
		if isUnusable(o) {
			continue
		}
		if err := f.create(o); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", o.Position, err))
		}
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		if f.namespaces[name] == nil {
			problems = append(problems, f.create(policies.Object{Content: namespaceNamed(name)}))
		}
	}
	return engine.World{Namespaces: f, Params: f, Kinds: f.registry, Versions: f.registry, Objects: f, Lookups: f, Version: c.Version}, errors.Join(problems...)
}

func namespaceNamed(name string) object.Map {
	return object.Map{"apiVersion": "v1", "kind": "Namespace", "metadata": object.Map{"name": name}}
}

// isUnusable is true for a Found object, other than a param, that no cluster would take. It does not stop the run.
func isUnusable(o policies.Object) bool {
	kind := object.Kind(o.Content)
	if !o.Found || kind != namespaceKind && !slices.Contains(kinds.PluginInputs, kind) {
		return false
	}
	_, _, err := kinds.Builtin().Find(kind).Decode(o.Content)
	return err != nil
}

func (f *files) create(o policies.Object) (err error) {
	content, gvk := o.Content, object.Kind(o.Content)
	labelled := gvk == namespaceKind && f.cluster.NamespaceLabels != nil && object.Name(content) == cmp.Or(f.cluster.Namespace, metav1.NamespaceDefault)
	if labelled {
		content = f.withLabels(content)
	}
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
	o.Content = object.InNamespace(content, id.Namespace)
	if first, twice := f.created[id]; twice {
		return f.createAgain(first, o, labelled)
	}
	f.created[id] = o
	if gvk == namespaceKind {
		f.namespaces[id.Name] = engine.NewNamespace(o.Content)
	}
	if f.params[gvk] == nil {
		f.params[gvk] = engine.NewParamSet(namespaced)
	}
	if f.params[gvk].Namespaced() != namespaced {
		return fmt.Errorf("only some objects of kind %s have a namespace: add its CustomResourceDefinition to say which is right", gvk.Kind)
	}
	f.params[gvk].Put(o.Content)
	return nil
}

// createAgain keeps the first of two overlays. Where they differ over a Namespace, only the answers that read it are Unknown.
func (f *files) createAgain(first, again policies.Object, labelled bool) error {
	switch name := object.Name(again.Content); {
	case reflect.DeepEqual(first.Content, again.Content):
	case !first.Found && !again.Found:
		return fmt.Errorf("%s %q is defined differently at %s", again.Content["kind"], name, first.Position)
	case object.Kind(again.Content) == namespaceKind && !labelled:
		why := fmt.Sprintf("is defined differently at %s and %s: leave one out, or give its labels with --namespace and --namespace-labels", first.Position, again.Position)
		f.namespaces[name] = engine.UndefinedNamespace(name, why)
	}
	return nil
}

func (f *files) withLabels(namespace object.Map) object.Map {
	added := object.Map{}
	for key, value := range f.cluster.NamespaceLabels {
		added[key] = value
	}
	return object.SetKeys(namespace, "metadata.labels", added)
}

func (f *files) Namespace(_ context.Context, name string) (*engine.Namespace, error) {
	if namespace, ok := f.namespaces[name]; ok {
		return namespace, nil
	}
	if f.cluster.NamespaceLabels != nil {
		return engine.NewNamespace(f.registry.Find(namespaceKind).Created(f.withLabels(namespaceNamed(name)))), nil
	}
	return engine.UndefinedNamespace(name, "is not defined: add its Namespace to the policy files, or give its labels with --namespace-labels"), nil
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

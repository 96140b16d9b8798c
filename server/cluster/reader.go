package cluster

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// reader asks the cluster once for each thing, and only for what is needed, so it takes no more rights than the webhook.
type reader struct {
	clients    Clients
	served     *catalog
	params     map[source]*engine.ParamSet
	unserved   engine.Params
	warn       func(string)
	warned     sync.Map
	namespaces sync.Map // of func() (*engine.Namespace, error)
	objects    sync.Map // of func() []map[string]any
}

// ReadWorld is for one run of a command: unlike a Mirror it watches nothing, and fails where that would wait.
// Params among local take the place of the cluster's own of the same name. It warns of what it has to do without.
func ReadWorld(ctx context.Context, clients Clients, set policies.Set, local []policies.Object, warn func(string)) (engine.World, error) {
	reviews, err := newAuthorizer(clients.Authorization)
	if err != nil {
		return engine.World{}, err
	}
	discovery := newDiscoverer(clients.Discovery, func() {})
	served, err := discovery.refresh(ctx)
	if err != nil {
		return engine.World{}, err
	}
	files, err := engine.Files(local)
	if err != nil {
		return engine.World{}, err
	}
	definitions := &schemas{crds: clients.Dynamic.Resource(crdResource), discovery: discovery}
	r := &reader{clients: clients, served: served, params: map[source]*engine.ParamSet{}, unserved: files.Params, warn: warn}
	for _, policy := range set.Policies {
		for reading := range served.readings(policy) {
			if reading.binding == nil || r.params[reading.source] != nil {
				continue
			}
			if err := r.readParams(ctx, reading.source, *policy.ParamKind, local, definitions); err != nil {
				return engine.World{}, err
			}
		}
	}
	return engine.World{Objects: r, Namespaces: r, Params: r, Kinds: definitions, Versions: served, Authorizer: reviews}, nil
}

func (r *reader) readParams(ctx context.Context, s source, kind v1.ParamKind, local []policies.Object, definitions engine.Kinds) error {
	listed, err := r.list(ctx, s)
	if err != nil {
		return fmt.Errorf("reading the params of kind %s: %w", kind.Kind, err)
	}
	set := engine.NewParamSet(s.namespaced)
	for _, param := range listed {
		set.Put(param)
	}
	for _, object := range local {
		if object.Content["apiVersion"] != kind.APIVersion || object.Content["kind"] != kind.Kind {
			continue
		}
		param, err := asStored(ctx, object.Content, s.namespaced, definitions)
		if err != nil {
			return fmt.Errorf("%s: %w", object.Position, err)
		}
		set.Put(param)
	}
	r.params[s] = set
	return nil
}

func (r *reader) list(ctx context.Context, s source) (all []map[string]any, err error) {
	_, err = r.clients.List(ctx, s.Scope, func(object Object) error {
		content, err := s.content(object)
		all = append(all, content)
		return err
	})
	return all, err
}

// asStored gives a manifest the defaults and the namespace that applying it would.
func asStored(ctx context.Context, manifest map[string]any, namespaced bool, definitions engine.Kinds) (map[string]any, error) {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(manifest)}
	if namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	} else {
		object.SetNamespace("")
	}
	kind, err := definitions.Kind(ctx, object.GroupVersionKind())
	if kind != nil {
		object.Object, _, err = kind.Decode(object.Object)
	}
	return object.Object, err
}

func (r *reader) Params(kind v1.ParamKind, ref *v1.ParamRef) (*engine.ParamSet, error) {
	s, err := r.served.paramSource(kind, ref)
	if err != nil {
		return r.unserved.Params(kind, ref)
	}
	return r.params[s], nil
}

func (r *reader) Namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	fetch, _ := r.namespaces.LoadOrStore(name, sync.OnceValues(func() (*engine.Namespace, error) { return r.clients.namespace(ctx, name) }))
	return fetch.(func() (*engine.Namespace, error))()
}

func (r *reader) Objects(ctx context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	s := pluginSource(kind)
	s.Namespace = namespace
	fetch, _ := r.objects.LoadOrStore(s, sync.OnceValue(func() []map[string]any {
		all, err := r.list(ctx, s)
		if err == nil {
			return all
		}
		if _, again := r.warned.LoadOrStore(kind, true); !again {
			r.warn(fmt.Sprintf("Pods are judged without what their %s would add: %v", s.Resource.Resource, err))
		}
		return nil
	}))
	return fetch.(func() []map[string]any)()
}

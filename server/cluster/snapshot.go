package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// snapshot asks the cluster once for each thing, and only for what is needed, so it takes no more rights than the webhook.
type snapshot struct {
	*Reader
	served   *catalog
	params   map[source]*engine.ParamSet
	lookups  map[lookupKey]*engine.LookupSet
	unserved engine.Params
	warned   sync.Map
	// These hold functions that fetch once: namespaces by name, and lists of objects by source.
	namespaces, objects sync.Map
}

// World is the cluster's World for some policies. Params among local take the place of the cluster's own of the same name.
func (r *Reader) World(ctx context.Context, set policies.Set, local []policies.Object) (engine.World, error) {
	reviews := newAuthorizer(r.Authorization)
	discovery := newDiscoverer(r.Discovery, func() {})
	served, err := discovery.refresh(ctx)
	if err != nil {
		return engine.World{}, err
	}
	files, err := simulate.Files(local)
	if err != nil {
		return engine.World{}, err
	}
	definitions := &schemas{crds: r.Dynamic.Resource(crdResource), discovery: discovery}
	s := &snapshot{Reader: r, served: served, params: map[source]*engine.ParamSet{}, lookups: map[lookupKey]*engine.LookupSet{}, unserved: files.Params}
	for _, policy := range set.Policies {
		if err := s.readLookups(ctx, policy); err != nil {
			return engine.World{}, err
		}
		for reading := range served.readings(policy) {
			if reading.binding == nil || s.params[reading.source] != nil {
				continue
			}
			if err := s.readParams(ctx, reading.source, *policy.ParamKind, local, definitions); err != nil {
				return engine.World{}, err
			}
		}
	}
	noted := authorizer.AuthorizerFunc(func(ctx context.Context, question authorizer.Attributes) (authorizer.Decision, string, error) {
		decision, reason, err := reviews.Authorize(ctx, question)
		r.noteLookup("asking the authorizer", err)
		return decision, reason, err
	})
	return engine.World{Objects: s, Lookups: s, Namespaces: s, Params: s, Kinds: definitions, Versions: served, Version: served.version, Authorizer: noted}, nil
}

func (r *snapshot) readParams(ctx context.Context, s source, kind v1.ParamKind, local []policies.Object, definitions engine.Kinds) error {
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

// readLookups leaves a resource that is not served to Lookup, since that is an error of the policy and not of the reader.
func (r *snapshot) readLookups(ctx context.Context, policy *policies.Joined) error {
	for _, l := range lookupsOf(policy) {
		s, err := r.served.lookupSource(l)
		if err != nil {
			continue
		}
		set := engine.NewLookupSet(l, s.namespaced, false)
		r.lookups[keyOf(l)] = set
		if _, err := r.List(ctx, s.Scope, func(object Object) error {
			set.Put(object.JSON)
			return nil
		}); err != nil {
			return errors.New(cannotLookUp(policy, l, err))
		}
	}
	return nil
}

func (r *snapshot) Lookup(l cel.Lookup) (*engine.LookupSet, error) {
	_, err := r.served.lookupSource(l)
	return r.lookups[keyOf(l)], err
}

func (r *snapshot) list(ctx context.Context, s source) (all []map[string]any, err error) {
	_, err = r.List(ctx, s.Scope, func(object Object) error {
		content, err := s.content(object)
		all = append(all, content)
		return err
	})
	return all, err
}

// asStored gives a manifest the defaults and the namespace that applying it would.
func asStored(ctx context.Context, manifest map[string]any, namespaced bool, definitions engine.Kinds) (map[string]any, error) {
	namespace := ""
	if namespaced {
		namespace = simulate.IdentityOf(manifest, "").Namespace
	}
	param := object.InNamespace(manifest, namespace)
	kind, err := definitions.Kind(ctx, object.Kind(param))
	if kind != nil {
		param, _, err = kind.Decode(param)
	}
	return param, err
}

func (r *snapshot) Params(kind v1.ParamKind, ref *v1.ParamRef) (*engine.ParamSet, error) {
	s, err := r.served.paramSource(kind, ref)
	if err != nil {
		return r.unserved.Params(kind, ref)
	}
	return r.params[s], nil
}

func (r *snapshot) Namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	fetch, _ := r.namespaces.LoadOrStore(name, sync.OnceValues(func() (*engine.Namespace, error) { return r.namespace(ctx, name) }))
	namespace, err := fetch.(func() (*engine.Namespace, error))()
	r.noteLookup("reading the namespace", err)
	return namespace, err
}

func (r *snapshot) Objects(ctx context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	s := pluginSource(kind)
	s.Namespace = namespace
	fetch, _ := r.objects.LoadOrStore(s, sync.OnceValue(func() []map[string]any {
		all, err := r.list(ctx, s)
		if err == nil {
			return all
		}
		if _, again := r.warned.LoadOrStore(kind, true); !again {
			r.Warn(fmt.Sprintf("Pods are judged without what their %s would add: %v", s.Resource.Resource, err))
		}
		return nil
	}))
	return fetch.(func() []map[string]any)()
}

package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"
	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// pageSize bounds how many objects a listing holds at once.
const pageSize = 100

// Each visits the objects of a resource, a page at a time.
func Each(ctx context.Context, client dynamic.ResourceInterface, only Selection, visit func(*unstructured.Unstructured) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		only.narrow(&options)
		return client.List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		return visit(item.(*unstructured.Unstructured))
	})
}

// ReadPolicies reads a namespace's policy ConfigMaps once, as a webhook that has just started would. It logs what it passes over.
func ReadPolicies(ctx context.Context, clients Clients, namespace string, log *zap.Logger) (policies.Set, error) {
	labelled := map[string][]*corev1.ConfigMap{}
	for _, label := range []string{policies.Label, CopyLabel} {
		list, err := clients.Core.ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: label + "=true"})
		if err != nil {
			return policies.Set{}, fmt.Errorf("reading the policy ConfigMaps: %w", err)
		}
		for i := range list.Items {
			labelled[label] = append(labelled[label], &list.Items[i])
		}
	}
	set, conflicts := merge((&shelf{log: log}).update(labelled[policies.Label], labelled[CopyLabel]))
	for _, c := range conflicts {
		log.Warn(c.String())
	}
	return set, nil
}

// ReadWorld is for one run of a command: unlike a Mirror it watches nothing, and fails where that would wait.
// Params among local take the place of the cluster's own of the same name. It logs what it has to do without.
func ReadWorld(ctx context.Context, clients Clients, set policies.Set, local []policies.Object, log *zap.Logger) (engine.World, error) {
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
	params := listedParams{listed: map[v1.ParamKind]*engine.ParamSet{}, unserved: files.Params}
	scopes := slices.Concat(slices.Collect(maps.Values(scopesOf(set, served)))...)
	for kind := range paramKindsOf(set) {
		r, found := served.resources[gvkOf(kind)]
		if !found {
			continue
		}
		if params.listed[kind], err = listParams(ctx, clients.Dynamic, r, scopes); err != nil {
			return engine.World{}, fmt.Errorf("reading the params of kind %s: %w", kind.Kind, err)
		}
		for _, object := range local {
			if object.Content["apiVersion"] != kind.APIVersion || object.Content["kind"] != kind.Kind {
				continue
			}
			param, err := asStored(ctx, object.Content, r, definitions)
			if err != nil {
				return engine.World{}, fmt.Errorf("%s: %w", object.Position, err)
			}
			params.listed[kind].Put(param)
		}
	}
	var warned sync.Map
	unlisted := func(resource string, err error) {
		if _, again := warned.LoadOrStore(resource, true); !again {
			log.Warn(fmt.Sprintf("Pods are judged without what their %s would add: %v", resource, err))
		}
	}
	return engine.World{
		Objects:    &fetchedObjects{client: clients.Dynamic, failed: unlisted},
		Namespaces: &fetchedNamespaces{client: clients.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))},
		Params:     params,
		Kinds:      definitions,
		Versions:   served,
		Authorizer: reviews,
	}, nil
}

type listedParams struct {
	listed   map[v1.ParamKind]*engine.ParamSet
	unserved engine.Params
}

func (p listedParams) Params(kind v1.ParamKind) (*engine.ParamSet, error) {
	if set := p.listed[kind]; set != nil {
		return set, nil
	}
	return p.unserved.Params(kind)
}

// listParams reads only what the bindings refer to, so that it needs no more rights than the webhook.
func listParams(ctx context.Context, client dynamic.Interface, r resource, scopes []scope) (*engine.ParamSet, error) {
	set, done := engine.NewParamSet(r.namespaced), map[scope]bool{}
	for _, s := range scopes {
		if s.resource != r || done[s] {
			continue
		}
		done[s] = true
		err := Each(ctx, client.Resource(r.GroupVersionResource).Namespace(s.namespace), s.only, func(param *unstructured.Unstructured) error {
			param.SetManagedFields(nil)
			set.Put(param.Object)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

// asStored gives a manifest the defaults and the namespace that applying it would.
func asStored(ctx context.Context, manifest map[string]any, r resource, definitions engine.Kinds) (map[string]any, error) {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(manifest)}
	if r.namespaced {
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

// fetchedNamespaces asks once for each name, so it needs no right to list them all.
type fetchedNamespaces struct {
	client dynamic.ResourceInterface
	byName sync.Map // of func() (*engine.Namespace, error)
}

func (n *fetchedNamespaces) Namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	fetch, _ := n.byName.LoadOrStore(name, sync.OnceValues(func() (*engine.Namespace, error) {
		object, err := n.client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return engine.NewNamespace(object.Object), nil
	}))
	return fetch.(func() (*engine.Namespace, error))()
}

package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// pluginInputs mirrors the objects from which kube-apiserver fills in a Pod, once a policy judges Pod templates.
type pluginInputs struct {
	sets map[schema.GroupVersionKind]*engine.ParamSet
	// start returns once each kind has been listed or refused, or after paramSyncTimeout.
	start func()
}

func newPluginInputs(ctx context.Context, client dynamic.Interface) *pluginInputs {
	p := &pluginInputs{sets: map[schema.GroupVersionKind]*engine.ParamSet{}}
	for _, gvk := range kinds.PluginInputs {
		p.sets[gvk] = engine.NewParamSet(builtinKind(gvk).Namespaced)
	}
	p.start = sync.OnceFunc(func() {
		var settled []<-chan struct{}
		for gvk, set := range p.sets {
			listed, resource := make(chan struct{}), builtinKind(gvk).GroupVersionResource()
			settle := sync.OnceFunc(func() { close(listed) })
			follow(ctx, resource.Resource, client.Resource(resource), &follower[*unstructured.Unstructured]{
				put:    func(object *unstructured.Unstructured) { set.Put(withBareMetadata(object)) },
				remove: func(name cache.ObjectName) { set.Delete(name.Namespace, name.Name) },
				listed: func(error) { settle() },
			})
			settled = append(settled, listed)
		}
		patience, cancel := context.WithTimeout(ctx, paramSyncTimeout)
		defer cancel()
		_ = await(patience, settled...) // a Pod template can be judged without them
	})
	return p
}

func (p *pluginInputs) Objects(_ context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	return p.sets[kind].Objects(namespace)
}

func judgesTemplates(set policies.Set) bool {
	return slices.ContainsFunc(set.Policies, (*policies.Policy).PodTemplates)
}

func builtinKind(gvk schema.GroupVersionKind) *kinds.Kind {
	kind, _ := kinds.Builtin().Kind(context.Background(), gvk) // a Registry never fails
	return kind
}

// withBareMetadata saves most of a ServiceAccount's memory.
func withBareMetadata(object *unstructured.Unstructured) map[string]any {
	bare := maps.Clone(object.Object) // the watch goes on to read the original's resourceVersion
	bare["metadata"] = map[string]any{"name": object.GetName(), "namespace": object.GetNamespace()}
	return bare
}

// fetchedObjects lists a namespace when it is first asked about, so it needs no rights in the others.
type fetchedObjects struct {
	client  dynamic.Interface
	failed  func(resource string, err error)
	byScope sync.Map // of func() []map[string]any
}

func (f *fetchedObjects) Objects(ctx context.Context, kind schema.GroupVersionKind, namespace string) []map[string]any {
	fetch, _ := f.byScope.LoadOrStore([2]string{kind.Kind, namespace}, sync.OnceValue(func() (all []map[string]any) {
		resource := builtinKind(kind).GroupVersionResource()
		if err := Each(ctx, f.client.Resource(resource).Namespace(namespace), Selection{}, func(object *unstructured.Unstructured) error {
			all = append(all, withBareMetadata(object))
			return nil
		}); err != nil {
			f.failed(resource.Resource, err)
		}
		return all
	}))
	return fetch.(func() []map[string]any)()
}

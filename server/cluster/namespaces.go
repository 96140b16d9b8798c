package cluster

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/engine"
)

// namespaces mirrors the cluster's namespaces.
type namespaces struct {
	client dynamic.ResourceInterface
	byName sync.Map // of *engine.Namespace
	synced <-chan struct{}
}

func watchNamespaces(ctx context.Context, client dynamic.Interface) *namespaces {
	n := &namespaces{client: client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))}
	n.synced = follow(ctx, "namespaces", n.client, &follower[*unstructured.Unstructured]{
		put: func(object *unstructured.Unstructured) {
			n.byName.Store(object.GetName(), engine.NewNamespace(object.Object))
		},
		remove: func(name cache.ObjectName) { n.byName.Delete(name.Name) },
	})
	return n
}

// Namespace asks the server about a name that the watch has not delivered, as it may have been created a moment ago.
func (n *namespaces) Namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	if found, ok := n.byName.Load(name); ok {
		return found.(*engine.Namespace), nil
	}
	object, err := n.client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return engine.NewNamespace(object.Object), nil
}

package cluster

import (
	"bytes"
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/engine"
)

// watchedNamespaces follows the cluster's namespaces.
type watchedNamespaces struct {
	*Watch
	clients   Clients
	byName    sync.Map // Each value is a func() (*engine.Namespace, error).
	listeners sync.Map // Each key is a *func(name string).
}

func watchNamespaces(ctx context.Context, cache *Cache, stateChanged func()) *watchedNamespaces {
	n := &watchedNamespaces{clients: cache.Clients}
	n.Watch = cache.Watch(ctx, Scope{Resource: Namespaces}, Handler{
		Put: func(object Object) error {
			// Decoded, it takes five times the memory, and most namespaces seldom see a request.
			kept := Object{JSON: bytes.Clone(object.JSON)}
			n.byName.Store(object.Name, sync.OnceValues(func() (*engine.Namespace, error) {
				namespace, err := kept.Unstructured()
				return engine.NewNamespace(namespace.Object), err
			}))
			for listener := range n.listeners.Range {
				(*listener.(*func(string)))(object.Name)
			}
			return nil
		},
		Delete:       func(key Key) { n.byName.Delete(key.Name) },
		StateChanged: stateChanged,
	})
	return n
}

// Namespace asks the server about a name that the watch has not delivered, as it may have been created a moment ago.
func (n *watchedNamespaces) Namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	if found, ok := n.byName.Load(name); ok {
		return found.(func() (*engine.Namespace, error))()
	}
	return n.clients.namespace(ctx, name)
}

func (c Clients) namespace(ctx context.Context, name string) (*engine.Namespace, error) {
	object, err := c.Dynamic.Resource(Namespaces).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return engine.NewNamespace(object.Object), nil
}

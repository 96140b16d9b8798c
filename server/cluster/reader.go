package cluster

import (
	"context"
	"fmt"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

// Reader reads a cluster for one run of a command. Unlike a Mirror it watches nothing, and fails where that would wait.
// It is an audit.Source.
type Reader struct {
	Clients
	// Warn is told of what the Reader has to do without.
	Warn func(string)

	lookupError atomic.Pointer[error]
}

// Resources reads discovery.
func (r *Reader) Resources(ctx context.Context) ([]*metav1.APIResourceList, map[schema.GroupVersion]error, error) {
	_, lists, failed, err := readDiscovery(ctx, r.Discovery)
	return lists, failed, err
}

// Version is the cluster's.
func (r *Reader) Version(ctx context.Context) (policies.Version, error) {
	return readVersion(ctx, r.Discovery)
}

// Each holds only one page of the objects at a time.
func (r *Reader) Each(ctx context.Context, resource schema.GroupVersionResource, namespace string, visit func(text []byte)) error {
	_, err := r.List(ctx, Scope{Resource: resource, Namespace: namespace}, func(listed Object) error {
		visit(listed.JSON)
		return nil
	})
	return err
}

// Get reads one object.
func (r *Reader) Get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (metav1.Object, error) {
	return r.Dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
}

// LookupError returns, and forgets, the last question that the cluster failed to answer for one of the Reader's Worlds.
// The engine turns such a fault into a verdict, which is then about the reader's rights and not about the object.
func (r *Reader) LookupError() error {
	if err := r.lookupError.Swap(nil); err != nil {
		return *err
	}
	return nil
}

func (r *Reader) noteLookup(doing string, err error) {
	if err != nil {
		r.lookupError.Store(new(fmt.Errorf("%s: %w", doing, err)))
	}
}

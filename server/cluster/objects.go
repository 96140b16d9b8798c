package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Objects keeps the typed objects of a scope, without their managedFields. They must not be changed.
type Objects[T any] struct {
	*Watch

	mutex sync.Mutex
	byKey map[Key]*T
	// staged holds a listing's changes until its end, so that no reader sees half of them. A deletion is nil.
	staged map[Key]*T
}

// Keep follows a scope until the context ends. It calls changed, which must not block, after each change of an object or of the state.
func Keep[T any](ctx context.Context, cache *Cache, s Scope, changed func()) *Objects[T] {
	o := &Objects[T]{byKey: map[Key]*T{}, staged: map[Key]*T{}}
	o.Watch = cache.Watch(ctx, s, Handler{
		Put: func(object Object) error {
			typed := new(T)
			if err := object.Decode(typed); err != nil {
				return err
			}
			any(typed).(metav1.Object).SetManagedFields(nil)
			o.staged[object.Key] = typed
			return nil
		},
		Delete: func(key Key) { o.staged[key] = nil },
		Flush: func() {
			o.commit()
			changed()
		},
		StateChanged: changed,
	})
	return o
}

func (o *Objects[T]) commit() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for key, object := range o.staged {
		if object == nil {
			delete(o.byKey, key)
		} else {
			o.byKey[key] = object
		}
	}
	o.staged = map[Key]*T{}
}

// List gives the objects in any order.
func (o *Objects[T]) List() []*T {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.AppendSeq(make([]*T, 0, len(o.byKey)), maps.Values(o.byKey))
}

// One gives the object of a scope that has a name, or nil.
func (o *Objects[T]) One() *T {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.byKey[Key{Namespace: o.Scope.Namespace, Name: o.Scope.Name}]
}

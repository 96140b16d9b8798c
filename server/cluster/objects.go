package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// Objects mirrors a selection of objects in one namespace, or in none. They must not be changed.
type Objects[Object metav1.Object] struct {
	synced <-chan struct{}

	mutex  sync.Mutex
	byName map[string]Object
}

// WatchObjects follows a selection until the context ends. It calls changed, which must not block, after each change.
func WatchObjects[Object metav1.Object, List runtime.Object](ctx context.Context, what string, client listWatcher[List], only Selection, changed func()) *Objects[Object] {
	o := &Objects[Object]{byName: map[string]Object{}}
	edit := func(change func()) {
		o.mutex.Lock()
		change()
		o.mutex.Unlock()
		changed()
	}
	o.synced = follow(ctx, what, client, &follower[Object]{
		only:   only,
		put:    func(object Object) { edit(func() { o.byName[object.GetName()] = object }) },
		remove: func(name cache.ObjectName) { edit(func() { delete(o.byName, name.Name) }) },
	})
	return o
}

// Await waits for the first listing.
func (o *Objects[Object]) Await(ctx context.Context) error {
	return await(ctx, o.synced)
}

// List gives the objects seen so far, in any order.
func (o *Objects[Object]) List() []Object {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.Collect(maps.Values(o.byName))
}

package cluster

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// watchBackoff is capped far below client-go's half minute, so that a new permission is soon put to use.
var watchBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 4 * time.Second}

type listWatcher[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Selection is some of a resource's objects. The zero value is all of them.
type Selection struct {
	Name, Labels string
}

func (s Selection) narrow(options *metav1.ListOptions) {
	options.LabelSelector = s.Labels
	if s.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, s.Name).String()
	}
}

// follower is told of a resource's objects, one call at a time. Unlike an informer it keeps no copy of them.
type follower[Object metav1.Object] struct {
	only   Selection
	put    func(Object)
	remove func(cache.ObjectName)
	// listed, which may be nil, is called after each full listing, with its error.
	listed func(error)

	versions map[cache.ObjectName]string
	onSynced func()
}

// follow runs a follower until the context ends. The channel closes when the first listing has been delivered.
func follow[List runtime.Object, Object metav1.Object](ctx context.Context, name string, client listWatcher[List], f *follower[Object]) <-chan struct{} {
	synced := make(chan struct{})
	f.versions, f.onSynced = map[cache.ObjectName]string{}, sync.OnceFunc(func() { close(synced) })
	if f.listed == nil {
		f.listed = func(error) {}
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			f.only.narrow(&options)
			if options.ResourceVersion == "0" {
				options.ResourceVersion = "" // "0" would accept a server's cache however far behind it is
			}
			list, err := client.List(ctx, options)
			if err != nil {
				f.listed(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			f.only.narrow(&options)
			return client.Watch(ctx, options)
		},
	}
	options := cache.ReflectorOptions{Name: name, TypeDescription: name, Backoff: new(watchBackoff)}
	go cache.NewReflectorWithOptions(source, nil, f, options).RunWithContext(ctx)
	return synced
}

// The methods below make a follower a cache.ReflectorStore.

func (f *follower[Object]) Add(item any) error {
	object := item.(Object)
	name := cache.MetaObjectToName(object)
	if version, found := f.versions[name]; !found || version != object.GetResourceVersion() {
		f.versions[name] = object.GetResourceVersion()
		object.SetManagedFields(nil)
		f.put(object)
	}
	return nil
}

func (f *follower[Object]) Update(item any) error {
	return f.Add(item)
}

func (f *follower[Object]) Delete(item any) error {
	f.forget(cache.MetaObjectToName(item.(Object)))
	return nil
}

func (f *follower[Object]) Replace(items []any, _ string) error {
	present := make(map[cache.ObjectName]bool, len(items))
	for _, item := range items {
		present[cache.MetaObjectToName(item.(Object))] = true
		if err := f.Add(item); err != nil {
			return err
		}
	}
	for name := range f.versions {
		if !present[name] {
			f.forget(name)
		}
	}
	f.listed(nil)
	f.onSynced()
	return nil
}

func (f *follower[Object]) Resync() error {
	return nil
}

func (f *follower[Object]) forget(name cache.ObjectName) {
	delete(f.versions, name)
	f.remove(name)
}

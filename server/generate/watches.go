package generate

import (
	"context"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/engine"
)

var namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// role is what a watch is for.
type role int

const (
	triggers     role = iota
	surroundings      // the namespaces of triggers, which selectors and expressions read
	sources           // one object that is copied
	generated         // what celgate made, of one kind
)

type watchKey struct {
	role            role
	resource        schema.GroupVersionResource
	namespace, name string
}

type watch struct {
	store   cache.Indexer
	synced  func() bool
	refusal atomic.Pointer[error] // why it could not list, the last time that it could not
	stop    context.CancelFunc
}

func (w *watch) get(key string) *unstructured.Unstructured {
	item, _, _ := w.store.GetByKey(key) // a store in memory does not fail
	o, _ := item.(*unstructured.Unstructured)
	return o
}

func (w *watch) keysIn(namespace string) []string {
	keys, _ := w.store.IndexKeys(cache.NamespaceIndex, namespace) // the index exists
	return keys
}

func keyOf(o *unstructured.Unstructured) string { return cache.MetaObjectToName(o).String() }

// watches are the informers that the policies in effect need.
type watches struct {
	ctx    context.Context
	client dynamic.Interface
	log    *zap.Logger

	mutex   sync.Mutex
	running map[watchKey]*watch
}

// keep starts the wanted watches and stops the others. Those of generated kinds start on demand, and stay while any generator does.
func (ws *watches) keep(wanted map[watchKey]func(*unstructured.Unstructured)) {
	for key, changed := range wanted {
		ws.ensure(key, changed)
	}
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	for key, w := range ws.running {
		if wanted[key] == nil && (key.role != generated || len(wanted) == 0) {
			w.stop()
			delete(ws.running, key)
		}
	}
}

func (ws *watches) find(key watchKey) *watch {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	return ws.running[key]
}

func (ws *watches) with(r role) map[schema.GroupVersionResource]*watch {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	found := map[schema.GroupVersionResource]*watch{}
	for key, w := range ws.running {
		if key.role == r {
			found[key.resource] = w
		}
	}
	return found
}

func (ws *watches) ensure(key watchKey, changed func(*unstructured.Unstructured)) *watch {
	ws.mutex.Lock()
	defer ws.mutex.Unlock()
	if ws.running[key] == nil {
		ws.running[key] = ws.start(key, changed)
	}
	return ws.running[key]
}

func (ws *watches) start(key watchKey, changed func(*unstructured.Unstructured)) *watch {
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	informer := dynamicinformer.NewFilteredDynamicInformer(ws.client, key.resource, key.namespace, 0, byNamespace, func(options *metav1.ListOptions) {
		switch key.role {
		case sources:
			options.FieldSelector = fields.OneTermEqualSelector("metadata.name", key.name).String()
		case generated:
			options.LabelSelector = engine.GeneratedLabel + "=true"
		}
	}).Informer()
	ctx, stop := context.WithCancel(ws.ctx)
	w := &watch{store: informer.GetIndexer(), synced: informer.HasSynced, stop: stop}
	notify := func(item any) {
		if last, missed := item.(cache.DeletedFinalStateUnknown); missed {
			item = last.Obj
		}
		if o, ok := item.(*unstructured.Unstructured); ok {
			changed(o)
		}
	}
	// These fail only on an informer that has started.
	_ = informer.SetTransform(func(item any) (any, error) {
		if o, ok := item.(*unstructured.Unstructured); ok {
			o.SetManagedFields(nil)
		}
		return item, nil
	})
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) && w.refusal.Swap(&err) == nil {
			ws.log.Warn("a generator cannot watch what it needs", zap.Stringer("resource", key.resource.GroupResource()), zap.Error(err))
		}
	})
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(old, now any) {
		notify(old) // its owner may have been edited away
		notify(now)
	}})
	go informer.RunWithContext(ctx)
	return w
}

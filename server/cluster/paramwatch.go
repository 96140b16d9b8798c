package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/engine"
)

const (
	// paramSyncTimeout bounds the wait for a scope that is neither listed nor refused, such as one whose conversion webhook is down.
	paramSyncTimeout = 20 * time.Second
	// refusalGrace keeps a synced scope in use through the refusals of a server that has not loaded its RBAC rules yet.
	refusalGrace = 15 * time.Second
)

var errNotListed = errors.New("the listing has not finished")

// paramWatch mirrors one scope into a store. It is never restarted: a scope that is used again gets a new one.
type paramWatch struct {
	started time.Time
	// fault is nil while the objects are fit for use.
	fault atomic.Pointer[error]
	// settled closes when the scope has been listed, refused or waited for long enough.
	settled chan struct{}
	stop    func()
}

// watchParams calls changed when the scope settles, and whenever it becomes usable or stops being so.
func watchParams(ctx context.Context, client dynamic.Interface, s scope, store *paramStore, changed func()) *paramWatch {
	ctx, cancel := context.WithCancel(ctx)
	w := &paramWatch{started: time.Now(), settled: make(chan struct{})}
	w.fault.Store(&errNotListed)
	w.stop = func() {
		cancel()
		store.close(w)
	}
	store.open(w)
	settle := sync.OnceFunc(func() {
		close(w.settled)
		changed()
	})
	time.AfterFunc(paramSyncTimeout, settle)

	var refusedSince time.Time
	follow(ctx, s.resource.GroupResource().String(), client.Resource(s.resource.GroupVersionResource).Namespace(s.namespace), &follower[*unstructured.Unstructured]{
		only:   s.only,
		put:    func(object *unstructured.Unstructured) { store.put(w, object) },
		remove: func(name cache.ObjectName) { store.remove(w, name) },
		listed: func(err error) {
			var fault *error
			switch {
			case err == nil:
				refusedSince = time.Time{}
			case !isRefusal(err):
				return // an outage: what was last seen stays in use
			case refusedSince.IsZero():
				refusedSince = time.Now()
			}
			if err != nil && (w.fault.Load() != nil || time.Since(refusedSince) >= refusalGrace) {
				fault = &err
			}
			if was := w.fault.Swap(fault); (was == nil) != (fault == nil) {
				changed()
			}
			settle()
		},
	})
	return w
}

func (w *paramWatch) hasSettled() bool {
	select {
	case <-w.settled:
		return true
	default:
		return false
	}
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

// paramStore joins the watches of one kind. They may overlap, so an object stays for as long as any of them has it.
type paramStore struct {
	objects *engine.ParamSet

	mutex   sync.Mutex
	byWatch map[*paramWatch]map[cache.ObjectName]*unstructured.Unstructured
}

func newParamStore(r resource) *paramStore {
	return &paramStore{objects: engine.NewParamSet(r.namespaced), byWatch: map[*paramWatch]map[cache.ObjectName]*unstructured.Unstructured{}}
}

func (s *paramStore) open(w *paramWatch) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.byWatch[w] = map[cache.ObjectName]*unstructured.Unstructured{}
}

// close removes a watch's objects, and ignores whatever it still delivers.
func (s *paramStore) close(w *paramWatch) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	held := s.byWatch[w]
	delete(s.byWatch, w)
	for name := range held {
		s.publish(name)
	}
}

func (s *paramStore) put(w *paramWatch, object *unstructured.Unstructured) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if held := s.byWatch[w]; held != nil {
		name := cache.MetaObjectToName(object)
		held[name] = object
		s.publish(name)
	}
}

func (s *paramStore) remove(w *paramWatch, name cache.ObjectName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.byWatch[w], name)
	s.publish(name)
}

// publish shows the engine the latest version that any watch has.
func (s *paramStore) publish(name cache.ObjectName) {
	var latest *unstructured.Unstructured
	for _, held := range s.byWatch {
		if object := held[name]; object != nil && (latest == nil || isLater(object.GetResourceVersion(), latest.GetResourceVersion())) {
			latest = object
		}
	}
	if latest == nil {
		s.objects.Delete(name.Namespace, name.Name)
	} else {
		s.objects.Put(latest.Object)
	}
}

package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	v1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

const (
	// paramSyncTimeout bounds the wait for a kind that is neither listed nor refused, such as one whose conversion webhook is down.
	paramSyncTimeout = 20 * time.Second
	// refusalGrace keeps a synced kind in use through the refusals of a server that has not loaded its RBAC rules yet.
	refusalGrace = 15 * time.Second
)

// params is the watches that one engine reads. The map is immutable.
type params map[v1.ParamKind]*paramWatch

// Params gives a kind's objects, or its configuration error in kube-apiserver's words.
func (p params) Params(kind v1.ParamKind) (*engine.ParamSet, error) {
	w := p[kind]
	switch {
	case w == nil:
		return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvkOf(kind))
	case !w.usable.Load():
		return nil, fmt.Errorf("paramKind kind `%v` not yet synced to use for admission", kind.String())
	}
	return w.objects, nil
}

// paramWatch mirrors the objects of one kind. It is never restarted: a kind that is used again gets a new one.
type paramWatch struct {
	resource resource
	objects  *engine.ParamSet
	usable   atomic.Bool
	// settled closes when the kind has been listed, refused or waited for long enough.
	settled chan struct{}
	stop    context.CancelFunc
}

// watchParams calls changed whenever the kind becomes usable or stops being so.
func watchParams(ctx context.Context, client dynamic.Interface, r resource, log *zap.Logger, changed func()) *paramWatch {
	ctx, stop := context.WithCancel(ctx)
	w := &paramWatch{resource: r, objects: engine.NewParamSet(r.namespaced), settled: make(chan struct{}), stop: stop}
	settle := sync.OnceFunc(func() { close(w.settled) })
	time.AfterFunc(paramSyncTimeout, settle)

	name := r.GroupResource().String()
	var refusedSince time.Time
	follow(ctx, name, client.Resource(r.GroupVersionResource), &follower[*unstructured.Unstructured]{
		put:    func(object *unstructured.Unstructured) { w.objects.Put(object.Object) },
		remove: func(name cache.ObjectName) { w.objects.Delete(name.Namespace, name.Name) },
		listed: func(err error) {
			if err != nil && !isRefusal(err) {
				return // an outage: what was last seen stays in use
			}
			if err == nil {
				refusedSince = time.Time{}
			} else if refusedSince.IsZero() {
				refusedSince = time.Now()
			}
			usable := err == nil || (w.usable.Load() && time.Since(refusedSince) < refusalGrace)
			if w.usable.Swap(usable) != usable {
				log.Info("param kind changed state", zap.String("resource", name), zap.Bool("usable", usable))
				changed()
			}
			settle()
		},
	})
	return w
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

// paramKindsOf lists the kinds that bound policies use.
func paramKindsOf(set policies.Set) map[v1.ParamKind]bool {
	bound := map[phasedName]bool{}
	for _, binding := range set.Bindings {
		bound[phasedName{binding.Phase, binding.PolicyName}] = true
	}
	used := map[v1.ParamKind]bool{}
	for _, policy := range set.Policies {
		if policy.ParamKind != nil && bound[phasedName{policy.Phase, policy.Name}] {
			used[*policy.ParamKind] = true
		}
	}
	return used
}

func gvkOf(kind v1.ParamKind) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
}

// Package generate keeps the objects that GeneratingPolicies ask for.
//
// It works from stored objects and not from admission, so a dry run or a refused request generates nothing,
// and nothing is missed during an outage. It never deletes: a generated object goes with its owner, the trigger.
package generate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

const (
	workers = 4
	// recheckEvery covers what no watch reports: an exception that expires, or a conflict that ends.
	recheckEvery = time.Minute
	// settleTime lets the engine's own watch see a changed namespace, and slows a fight with whatever edits a generated object.
	settleTime = 500 * time.Millisecond
	// triggerTimeout bounds the evaluation and the writes for one trigger.
	triggerTimeout = 30 * time.Second
)

// reconciler generates during one term of leadership.
type reconciler struct {
	Options
	events  record.EventRecorder
	engine  atomic.Pointer[engine.Engine]
	watches *watches
	queue   workqueue.TypedRateLimitingInterface[trigger]
}

type trigger struct {
	resource schema.GroupVersionResource
	key      string // name or namespace/name
}

// start works until ctx ends. Nothing happens before update.
func start(ctx context.Context, options Options, events record.EventRecorder) (r *reconciler, wait func()) {
	r = &reconciler{Options: options, events: events, queue: workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[trigger](100*time.Millisecond, recheckEvery))}
	r.watches = &watches{ctx: ctx, client: options.Clients.Dynamic, log: options.Log, running: map[watchKey]*watch{}}
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for r.next(ctx) {
			}
		})
	}
	running.Go(func() {
		defer r.queue.ShutDown()
		for ticks := time.Tick(recheckEvery); ctx.Err() == nil; {
			select {
			case <-ticks:
				r.enqueueAll()
			case <-ctx.Done():
			}
		}
	})
	return r, running.Wait
}

// update puts a set of policies, and the engine made from it, into effect.
func (r *reconciler) update(set policies.Set, e *engine.Engine) {
	r.engine.Store(e)
	wanted := map[watchKey]func(*unstructured.Unstructured){}
	for _, policy := range set.Generators {
		for _, resource := range triggersOf(policy) {
			wanted[watchKey{role: triggers, resource: resource}] = func(o *unstructured.Unstructured) { r.queue.Add(trigger{resource, keyOf(o)}) }
			if resource != namespaces {
				wanted[watchKey{role: surroundings, resource: namespaces}] = r.namespaceChanged
			}
		}
		for _, t := range policy.Generate {
			if t.CopyFrom != "" {
				wanted[r.sourceKey(t.Kind, t.CopyFrom)] = func(*unstructured.Unstructured) { r.enqueueAll() }
			}
		}
	}
	r.watches.keep(wanted)
	r.enqueueAll()
}

// triggersOf lists the resources that a generator's rules name.
func triggersOf(policy *policies.Policy) (resources []schema.GroupVersionResource) {
	for _, rule := range policy.Match.ResourceRules {
		for _, group := range rule.APIGroups {
			for _, version := range rule.APIVersions {
				for _, resource := range rule.Resources {
					resources = append(resources, schema.GroupVersionResource{Group: group, Version: version, Resource: resource})
				}
			}
		}
	}
	return resources
}

func (r *reconciler) enqueueAll() {
	for resource, w := range r.watches.with(triggers) {
		for _, key := range w.store.ListKeys() {
			r.queue.Add(trigger{resource, key})
		}
	}
}

func (r *reconciler) namespaceChanged(namespace *unstructured.Unstructured) {
	for resource, w := range r.watches.with(triggers) {
		for _, key := range w.keysIn(namespace.GetName()) {
			r.queue.AddAfter(trigger{resource, key}, settleTime)
		}
	}
}

// generatedChanged brings back an object that was edited or deleted.
func (r *reconciler) generatedChanged(o *unstructured.Unstructured) {
	for _, owner := range o.GetOwnerReferences() {
		for resource, w := range r.watches.with(triggers) {
			for _, key := range []string{owner.Name, o.GetNamespace() + "/" + owner.Name} {
				if found := w.get(key); found != nil && found.GetUID() == owner.UID {
					r.queue.AddAfter(trigger{resource, key}, settleTime)
				}
			}
		}
	}
}

func (r *reconciler) next(ctx context.Context) bool {
	t, stopped := r.queue.Get()
	if stopped || ctx.Err() != nil {
		return false
	}
	defer r.queue.Done(t)
	ctx, cancel := context.WithTimeout(ctx, triggerTimeout)
	defer cancel()
	if r.reconcile(ctx, t) {
		r.queue.Forget(t)
	} else {
		r.queue.AddRateLimited(t)
	}
	return true
}

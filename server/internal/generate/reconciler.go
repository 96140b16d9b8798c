package generate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/internal/replica"
)

const (
	// recheckEvery covers what no watch reports: an exception that expires, or a conflict that ends.
	recheckEvery = time.Minute
	// editDelay slows a fight with whatever edits a generated object.
	editDelay = 250 * time.Millisecond
	// triggerTimeout bounds the evaluation and the writes for one trigger.
	triggerTimeout = 30 * time.Second
)

var (
	errNotSynced = errors.New("not synced yet")
	errConflict  = errors.New("it exists, and celgate did not make it for this trigger")
	errTwice     = errors.New("an earlier entry makes it too")
)

// reconciler generates during one term of leadership.
type reconciler struct {
	Options
	replica.Cluster
	metrics   metrics
	events    record.EventRecorder
	queue     workqueue.TypedRateLimitingInterface[objectID] // It holds triggers.
	watches   *watches
	inventory *inventory
	failures  failures
	// inEffect is what the watches are for.
	inEffect atomic.Pointer[replica.InEffect]
	// lookupChanges is the count at which every trigger was last looked at.
	lookupChanges uint64
}

func newReconciler(ctx context.Context, options Options, on replica.Cluster, m metrics) *reconciler {
	r := &reconciler{
		Options: options, Cluster: on, metrics: m, events: replica.NewRecorder(ctx, on.Writer, ""),
		queue:     workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[objectID](50*time.Millisecond, recheckEvery)),
		inventory: &inventory{clients: on.Writer, name: options.Name, namespace: options.Namespace},
		failures:  failures{gauge: m.failures},
	}
	r.watches = &watches{ctx: ctx, cache: on.Cache, triggerChanged: r.queue.Add, sourceChanged: r.enqueueAll, generatedChanged: func(id objectID) {
		if kept, found := r.inventory.find(id); found {
			r.queue.AddAfter(kept.trigger, editDelay)
		}
	}}
	on.Mirror.OnNamespace(ctx, func(name string) { r.watches.eachTriggerIn(name, r.queue.Add) })
	return r
}

// follow puts a set of policies into effect. One that leaves the generators as they were looks at no trigger.
func (r *reconciler) follow(current *replica.InEffect) {
	previous := r.inEffect.Swap(current)
	generators := current.Set.Bound(policies.Generating)
	r.followLookups(generators, current.Engine, previous != current)
	if previous == current {
		return
	}
	if previous != nil && slices.EqualFunc(generators, previous.Set.Bound(policies.Generating), func(a, b *policies.Joined) bool {
		return a.Policy == b.Policy && slices.Equal(a.Exceptions, b.Exceptions)
	}) {
		return
	}
	r.watches.keep(generators, r.Options)
	r.enqueueAll()
}

// followLookups looks at every trigger again when an object that a generator looks up has changed. Another engine may read other sets.
func (r *reconciler) followLookups(generators []*policies.Joined, e *engine.Engine, swapped bool) {
	var changes uint64
	looksUp := false
	for _, g := range generators {
		changes, looksUp = changes+e.LookupChanges(g.Policy), looksUp || g.Lookups != nil
	}
	if looksUp && (swapped || changes != r.lookupChanges) {
		r.enqueueAll()
	}
	r.lookupChanges = changes
}

func (r *reconciler) enqueueAll() {
	r.watches.eachTrigger(r.queue.Add)
	r.inventory.eachTrigger(r.queue.Add)
	r.failures.eachTrigger(r.queue.Add)
}

func (r *reconciler) next(ctx context.Context) bool {
	id, stopped := r.queue.Get()
	if stopped || ctx.Err() != nil {
		return false
	}
	defer r.queue.Done(id)
	ctx, cancel := context.WithTimeout(ctx, triggerTimeout)
	defer cancel()
	p := &pass{reconciler: r, id: id, current: r.inEffect.Load()}
	p.run(ctx)
	r.failures.set(id, p.failed)
	if p.retry {
		r.queue.AddRateLimited(id)
		return true
	}
	r.queue.Forget(id)
	if p.recheck || p.failed != nil {
		r.queue.AddAfter(id, recheckEvery)
	}
	return true
}

// pass is one look at one trigger.
type pass struct {
	*reconciler
	current *replica.InEffect
	id      objectID
	trigger *unstructured.Unstructured

	failed []failure
	// retry asks for another pass soon, and recheck for one after a while.
	retry, recheck bool
}

func (p *pass) run(ctx context.Context) {
	var err error
	if p.trigger, err = p.watches.trigger(ctx, p.id); err != nil {
		p.retry = true
		return
	}
	// The objects of a trigger that is gone are the garbage collector's. Those of a policy that is gone stay as they are.
	kept := slices.DeleteFunc(p.inventory.of(p.id), func(e entry) bool {
		gone := p.trigger == nil || e.triggerUID != p.trigger.GetUID() || p.generator(e.policy) == nil
		if gone {
			p.inventory.release(e.object)
		}
		return gone
	})
	if p.trigger == nil || p.trigger.GetDeletionTimestamp() != nil {
		return
	}
	decision, err := p.current.Engine.Generate(ctx, p.trigger.Object, p.id.resource, 0)
	if err == nil && !decision.Allowed && decision.Failures == nil {
		err = errors.New(decision.Message())
	}
	if err != nil {
		p.settle("", "the trigger", err)
		return
	}
	p.recheck = decision.Exceptions != nil
	made := p.generate(ctx, decision)
	for _, e := range kept {
		// A policy that could not be evaluated may still want the object.
		broken := slices.ContainsFunc(decision.Failures, func(f engine.Failure) bool { return f.Policy == e.policy || f.Policy == "" })
		if made[e.object] || broken {
			continue
		}
		for id := range made { // An object that is now made in another API version is still wanted.
			e.prune = e.prune && (id.Key != e.object.Key || id.resource.GroupResource() != e.object.resource.GroupResource())
		}
		p.settle(e.policy, e.object.String(), p.withdraw(ctx, e))
	}
}

func (p *pass) generator(name string) *policies.Joined {
	return p.current.Set.Find(policies.ID{Phase: policies.Generating, Name: name})
}

func (p *pass) generate(ctx context.Context, decision *engine.Decision) map[objectID]bool {
	for _, f := range decision.Failures {
		p.report(ReasonFailed, f.Policy, fmt.Sprintf("generate[%d]: %s", f.Index, f.Message()))
	}
	made := map[objectID]bool{}
	for _, g := range decision.Generated {
		wanted := &unstructured.Unstructured{Object: maps.Clone(g.Object)}
		id, err := objectID{g.Resource, cache.MetaObjectToName(wanted)}, errTwice
		if g.CopyFrom == id.Key.String() { // The original needs no copy, and must not be adopted.
			continue
		}
		if !made[id] {
			made[id], err = true, p.ensure(ctx, g, id, wanted)
		}
		p.settle(g.Policy, wanted.GetKind()+" "+id.Key.String(), withoutSecrets(id, err))
	}
	return made
}

func (p *pass) settle(policy, what string, err error) {
	switch {
	case err == nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
	case errors.Is(err, errNotSynced) || apierrors.IsConflict(err) || errors.Is(err, context.Canceled):
		p.retry = true
	case errors.Is(err, errConflict) || errors.Is(err, errTwice):
		p.report(ReasonConflict, policy, fmt.Sprintf("%s was left alone: %v", what, err))
	default:
		p.report(ReasonFailed, policy, fmt.Sprintf("%s: %v", what, err))
		p.retry = true
	}
}

func (p *pass) report(reason, policy, message string) {
	if f := (failure{policy, reason}); !slices.Contains(p.failed, f) {
		p.failed = append(p.failed, f)
	}
	p.events.Eventf(p.trigger, corev1.EventTypeWarning, reason, "GeneratingPolicy %q: %s", policy, message)
	p.Log.Warn("could not generate", zap.String("policy", policy), zap.String("kind", p.trigger.GetKind()),
		zap.String("namespace", p.id.Namespace), zap.String("name", p.id.Name), zap.String("message", message))
}

// Package loop repeats a piece of work whenever it is asked for, and until it succeeds.
package loop

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Loop is a work queue with a single key: requests that arrive during a round lead to one more.
type Loop struct {
	queue workqueue.TypedRateLimitingInterface[struct{}]
}

// New gives a loop that ends with the context.
func New(ctx context.Context) Loop {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[struct{}](50*time.Millisecond, 5*time.Second)
	l := Loop{workqueue.NewTypedRateLimitingQueue(retries)}
	context.AfterFunc(ctx, l.queue.ShutDown)
	return l
}

// Trigger asks for a round. It does not block.
func (l Loop) Trigger() {
	l.queue.Add(struct{}{})
}

// TriggerAt asks for a round later. Of several such requests only the earliest is kept.
func (l Loop) TriggerAt(when time.Time) {
	l.queue.AddAfter(struct{}{}, time.Until(when))
}

// Run does the rounds until the loop's context ends. A round that fails is reported and tried again.
func (l Loop) Run(ctx context.Context, round func(context.Context) error, failed func(error)) {
	for {
		key, stopped := l.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		if err := round(ctx); err == nil {
			l.queue.Forget(key)
		} else if ctx.Err() == nil {
			failed(err)
			l.queue.AddRateLimited(key)
		}
		l.queue.Done(key)
	}
}

// Signal triggers the loops that listen to it. The zero value is ready.
type Signal struct {
	loops sync.Map // Each key is a Loop.
}

// Notify does not block.
func (s *Signal) Notify() {
	for l := range s.loops.Range {
		l.(Loop).Trigger()
	}
}

// Listen triggers a loop now, and at each Notify until the context ends.
func (s *Signal) Listen(ctx context.Context, l Loop) {
	s.loops.Store(l, nil)
	context.AfterFunc(ctx, func() { s.loops.Delete(l) })
	l.Trigger()
}

// Each calls work now, and after each Notify, until the context ends.
func (s *Signal) Each(ctx context.Context, work func()) {
	l := New(ctx)
	s.Listen(ctx, l)
	l.Run(ctx, func(context.Context) error {
		work()
		return nil
	}, nil)
}

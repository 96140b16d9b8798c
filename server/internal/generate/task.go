// Package generate keeps the objects that GeneratingPolicies ask for.
//
// It works from stored objects and not from admission, so a dry run or a refused request generates nothing,
// and nothing is missed during an outage. Of each object that it has made it keeps only a digest in memory.
package generate

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/celgate/celgate/server/internal/certificate"
	"github.com/celgate/celgate/server/internal/replica"
)

const (
	workers = 4
	// upkeepEvery is how often the inventory is stored and problems are reported.
	upkeepEvery = time.Second
)

// Options say where generators run.
type Options struct {
	// Name and Namespace are celgate's own. The namespace is the home of what is copied, and never a trigger or a target.
	Name, Namespace string
	// CopyNamespaces are the others from which objects may be copied.
	CopyNamespaces []string
	// Observe says that nothing is to be written.
	Observe bool
	// OwnSecret and the keys of Served are never copied.
	OwnSecret string
	Served    *certificate.Holder

	Live   *replica.Live
	Health *replica.Health
	Log    *zap.Logger
}

type metrics struct {
	writes   *prometheus.CounterVec
	failures *prometheus.GaugeVec
	objects  prometheus.Gauge
}

// Task gives the leader's work of generating.
func (o Options) Task(registry prometheus.Registerer) replica.Task {
	factory := promauto.With(registry)
	m := metrics{
		factory.NewCounterVec(prometheus.CounterOpts{Name: "celgate_generator_writes_total", Help: "Generated objects that were created, updated or deleted."}, []string{"policy", "verb"}),
		factory.NewGaugeVec(prometheus.GaugeOpts{Name: "celgate_generator_failures", Help: "Triggers that lack an object that a generator asks for."}, []string{"policy", "reason"}),
		factory.NewGauge(prometheus.GaugeOpts{Name: "celgate_generated_objects", Help: "Objects that generators keep."}),
	}
	return func(ctx context.Context, on replica.Cluster) {
		defer o.Health.Set(replica.GeneratorsFailing, nil)
		defer m.objects.Set(0)
		defer m.failures.Reset()
		newReconciler(ctx, o, on, m).run(ctx)
	}
}

func (r *reconciler) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer r.queue.ShutDown()
	for range workers {
		running.Go(func() {
			for r.next(ctx) {
			}
		})
	}
	upkeep := time.NewTicker(upkeepEvery)
	defer upkeep.Stop()
	for {
		current := r.Live.Load()
		r.upkeep(ctx, current)
		select {
		case <-current.Replaced:
		case <-upkeep.C:
		case <-ctx.Done():
			return
		}
	}
}

// upkeep loads the inventory before any trigger is looked at, and stores it afterwards.
func (r *reconciler) upkeep(ctx context.Context, current *replica.InEffect) {
	writing, cancel := context.WithTimeout(ctx, triggerTimeout)
	defer cancel()
	err := r.inventory.load(writing)
	if err == nil {
		r.follow(current)
		err = cmp.Or(r.inventory.store(writing), r.watches.fault(), r.failures.summary())
		r.metrics.objects.Set(float64(r.inventory.len()))
	}
	if ctx.Err() == nil {
		r.Health.Set(replica.GeneratorsFailing, err)
	}
}

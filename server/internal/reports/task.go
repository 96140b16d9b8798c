// Package reports is the continuous audit. It keeps a verdict on each stored object, and shows those in metrics and policy reports.
//
// It keeps none of the objects. Each is judged as its watch delivers it, and is listed again when something that it depends on changes.
package reports

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/celgate/celgate/server/internal/replica"
)

// roundEvery is the least time between two looks at what has changed, which gathers a burst of changes into one write.
const roundEvery = 500 * time.Millisecond

// Options say where the audit runs.
type Options struct {
	// Name is the installation's, and starts the name of each report.
	Name string

	Live   *replica.Live
	Health *replica.Health
	Log    *zap.Logger
}

type metrics struct {
	violations, unwatched *prometheus.GaugeVec
	current               prometheus.Gauge
	judged                prometheus.Counter
	writes                *prometheus.CounterVec
}

// Task gives the leader's work of auditing.
func (o Options) Task(registry prometheus.Registerer) replica.Task {
	factory := promauto.With(registry)
	m := metrics{
		factory.NewGaugeVec(prometheus.GaugeOpts{Name: "celgate_violations", Help: "Stored objects that break a policy. A workload counts once."}, []string{"policy", "namespace"}),
		factory.NewGaugeVec(prometheus.GaugeOpts{Name: "celgate_audit_unwatched", Help: "1 for a resource that policies reach and that the audit cannot watch."}, []string{"resource"}),
		factory.NewGauge(prometheus.GaugeOpts{Name: "celgate_audit_current", Help: "1 on the leader while every object has been judged by the policies in effect."}),
		factory.NewCounter(prometheus.CounterOpts{Name: "celgate_audit_judged_total", Help: "Times that a stored object was judged."}),
		factory.NewCounterVec(prometheus.CounterOpts{Name: "celgate_report_writes_total", Help: "Policy reports that were created, updated or deleted."}, []string{"verb"}),
	}
	return func(ctx context.Context, on replica.Cluster) {
		defer o.Health.Set(replica.AuditFailing, nil)
		defer m.current.Set(0)
		defer m.unwatched.Reset()
		defer m.violations.Reset()

		a := newAuditor(ctx, o, on, m)
		defer a.stop()
		p := newPublisher(a)
		var running sync.WaitGroup
		defer running.Wait()
		// A long listing must not keep a mended object in its report, so each of these has a goroutine.
		running.Go(func() { inRounds(ctx, a.judgeStale) })
		running.Go(func() { inRounds(ctx, a.judgeAffected) })
		inRounds(ctx, func(ctx context.Context) {
			err := errors.Join(a.follow(ctx, o.Live.Load()), p.publish(ctx), a.fault())
			if ctx.Err() == nil {
				o.Health.Set(replica.AuditFailing, err)
			}
		})
	}
}

// inRounds rests for longer after long work, so that something which changes all the time cannot keep it busy.
func inRounds(ctx context.Context, work func(context.Context)) {
	const longestRest = 2 * time.Second
	for ctx.Err() == nil {
		start := time.Now()
		work(ctx)
		select {
		case <-time.After(min(max(time.Since(start), roundEvery), longestRest)):
		case <-ctx.Done():
		}
	}
}

package replica

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// InEffect is the policies that answer requests. It is immutable.
type InEffect struct {
	Set      policies.Set
	World    engine.World
	Settings engine.Settings
	// Engine is nil until the first policies have loaded.
	Engine *engine.Engine
	// Replaced closes when other policies have taken their place.
	Replaced chan struct{}
}

// Live holds what is in effect, for requests, background work and metrics alike.
type Live struct {
	current             atomic.Pointer[InEffect]
	log                 *zap.Logger
	successes, failures prometheus.Counter
}

// NewLive starts with no engine, so requests wait.
func NewLive(registry prometheus.Registerer, log *zap.Logger) *Live {
	reloads := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "celgate_reloads_total", Help: "Attempts to put policies into effect."}, []string{"result"})
	l := &Live{log: log, successes: reloads.WithLabelValues("success"), failures: reloads.WithLabelValues("error")}
	l.current.Store(&InEffect{Replaced: make(chan struct{})})
	registry.MustRegister(l)
	return l
}

// Swap puts policies into effect. Requests under way finish with the engine that they began with. It is for one goroutine.
func (l *Live) Swap(set policies.Set, world engine.World, settings engine.Settings) {
	previous, next := l.Load(), &InEffect{set, world, settings, engine.New(set, world, settings), make(chan struct{})}
	next.Engine.Warm(previous.Engine)
	l.current.Store(next)
	close(previous.Replaced)
	l.successes.Inc()
	l.log.Info("policies in effect", zap.Int("policies", len(set.Policies)), zap.Int("bindings", len(set.Bindings)))
}

// Failed reports a reload that changed nothing.
func (l *Live) Failed(err error) {
	l.failures.Inc()
	l.log.Error("could not reload policies; the last good set, if any, stays in effect", zap.Error(err))
}

// Load never returns nil.
func (l *Live) Load() *InEffect { return l.current.Load() }

// Await gives the engine, waiting for the first one so that no request is admitted unchecked.
func (l *Live) Await(ctx context.Context) (*engine.Engine, error) {
	current := l.Load()
	if current.Engine != nil {
		return current.Engine, nil
	}
	select {
	case <-current.Replaced:
		return l.Load().Engine, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("policies have not synced yet: %w", ctx.Err())
	}
}

var (
	policiesMetric = prometheus.NewDesc("celgate_policies", "Policies in effect.", nil, nil)
	expiryMetric   = prometheus.NewDesc("celgate_exception_expiry_timestamp_seconds", "When an exception in effect ends, or ended.", []string{"exception"}, nil)
)

// Describe and Collect make Live a prometheus.Collector.
func (*Live) Describe(to chan<- *prometheus.Desc) {
	to <- policiesMetric
	to <- expiryMetric
}

// Collect reads the set as a whole, so no scrape sees half of a reload.
func (l *Live) Collect(to chan<- prometheus.Metric) {
	set := l.Load().Set
	to <- prometheus.MustNewConstMetric(policiesMetric, prometheus.GaugeValue, float64(len(set.Policies)))
	for _, e := range set.Exceptions {
		if !e.Expires.IsZero() {
			to <- prometheus.MustNewConstMetric(expiryMetric, prometheus.GaugeValue, float64(e.Expires.Unix()), e.Name)
		}
	}
}

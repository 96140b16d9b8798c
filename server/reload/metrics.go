package reload

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// journal logs and counts reloads.
type journal struct {
	log                 *zap.Logger
	successes, failures prometheus.Counter
	policies            prometheus.Gauge
	expiries            *expiries
}

// expiries shows when each exception in effect ends. It reads the set as a whole, so no scrape sees half of a reload.
type expiries struct {
	exceptions atomic.Pointer[[]*policies.Exception]
}

var expiryMetric = prometheus.NewDesc("celgate_exception_expiry_timestamp_seconds", "When an exception in effect ends, or ended.", []string{"exception"}, nil)

func (*expiries) Describe(to chan<- *prometheus.Desc) { to <- expiryMetric }

func (x *expiries) Collect(to chan<- prometheus.Metric) {
	for _, e := range *x.exceptions.Load() {
		if !e.Expires.IsZero() {
			to <- prometheus.MustNewConstMetric(expiryMetric, prometheus.GaugeValue, float64(e.Expires.Unix()), e.Name)
		}
	}
}

func newJournal(registry prometheus.Registerer, log *zap.Logger) journal {
	factory := promauto.With(registry)
	reloads := factory.NewCounterVec(prometheus.CounterOpts{Name: "celgate_reloads_total", Help: "Attempts to put policies into effect."}, []string{"result"})
	inEffect := factory.NewGauge(prometheus.GaugeOpts{Name: "celgate_policies", Help: "Policies in effect."})
	j := journal{log, reloads.WithLabelValues("success"), reloads.WithLabelValues("error"), inEffect, &expiries{}}
	j.expiries.exceptions.Store(new([]*policies.Exception))
	registry.MustRegister(j.expiries)
	return j
}

func (j journal) loaded(set policies.Set) {
	j.successes.Inc()
	j.expiries.exceptions.Store(&set.Exceptions)
	j.policies.Set(float64(len(set.Policies)))
	j.log.Info("policies in effect", zap.Int("policies", len(set.Policies)), zap.Int("bindings", len(set.Bindings)))
}

func (j journal) failed(err error) {
	j.failures.Inc()
	j.log.Error("could not reload policies; the last good set, if any, stays in effect", zap.Error(err))
}

// clusterGauges describe the ConfigMaps and the configurations.
type clusterGauges struct {
	configMaps         *prometheus.GaugeVec
	withoutParams, off prometheus.Gauge
}

func newClusterGauges(registry prometheus.Registerer) clusterGauges {
	factory := promauto.With(registry)
	return clusterGauges{
		factory.NewGaugeVec(prometheus.GaugeOpts{Name: "celgate_configmaps", Help: "Policy ConfigMaps, by what has become of their content."}, []string{"state"}),
		factory.NewGauge(prometheus.GaugeOpts{Name: "celgate_policies_without_params", Help: "Policies whose params cannot be read."}),
		factory.NewGauge(prometheus.GaugeOpts{Name: "celgate_webhooks_off", Help: "1 while a webhook configuration is turned off."}),
	}
}

func (g clusterGauges) set(configMaps []cluster.PolicyMap, withoutParams int, off bool) {
	counts := map[cluster.State]float64{cluster.StateLive: 0, cluster.StatePending: 0, cluster.StateRejected: 0}
	for _, m := range configMaps {
		counts[m.State()]++
	}
	for state, count := range counts {
		g.configMaps.WithLabelValues(string(state)).Set(count)
	}
	g.withoutParams.Set(float64(withoutParams))
	if off {
		g.off.Set(1)
	} else {
		g.off.Set(0)
	}
}

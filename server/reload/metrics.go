package reload

import (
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
}

func newJournal(registry prometheus.Registerer, log *zap.Logger) journal {
	factory := promauto.With(registry)
	reloads := factory.NewCounterVec(prometheus.CounterOpts{Name: "celgate_reloads_total", Help: "Attempts to put policies into effect."}, []string{"result"})
	inEffect := factory.NewGauge(prometheus.GaugeOpts{Name: "celgate_policies", Help: "Policies in effect."})
	return journal{log, reloads.WithLabelValues("success"), reloads.WithLabelValues("error"), inEffect}
}

func (j journal) loaded(set policies.Set) {
	j.successes.Inc()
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

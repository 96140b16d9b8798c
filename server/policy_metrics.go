package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/celgate/celgate/engine"
)

// maxPolicySeries bounds each metric, since a series outlives its policy.
const maxPolicySeries = 2000

// policyMetrics count what each policy did. A pass is not counted, so an ordinary request costs nothing here.
type policyMetrics struct {
	results, errors *policyCounter
	exceptions      *seriesCache[exceptionLabels, prometheus.Counter]
}

type policyCounter = seriesCache[policyLabels, prometheus.Counter]

type policyLabels struct{ phase, policy, result string }

func (l policyLabels) other() policyLabels {
	l.policy = otherLabel
	return l
}

type exceptionLabels struct{ exception, policy string }

func (exceptionLabels) other() exceptionLabels { return exceptionLabels{otherLabel, otherLabel} }

func newPolicyMetrics(factory promauto.Factory) *policyMetrics {
	counter := func(name, help string) *policyCounter {
		vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"phase", "policy", "result"})
		return &policyCounter{limit: maxPolicySeries, other: policyLabels.other, create: func(l policyLabels) prometheus.Counter {
			return vector.WithLabelValues(l.phase, l.policy, l.result)
		}}
	}
	exceptions := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "celgate_exception_uses_total",
		Help: "Times that an exception excused a request from a binding.",
	}, []string{"exception", "policy"})
	return &policyMetrics{
		results: counter("celgate_policy_results_total", "Validations that were false and mutations that changed an object, by what came of them."),
		errors:  counter("celgate_policy_errors_total", "Times that a policy could not be evaluated, by what came of it."),
		exceptions: &seriesCache[exceptionLabels, prometheus.Counter]{
			limit: maxPolicySeries, other: exceptionLabels.other,
			create: func(l exceptionLabels) prometheus.Counter { return exceptions.WithLabelValues(l.exception, l.policy) },
		},
	}
}

func (m *policyMetrics) count(phase string, decision *engine.Decision) {
	for i := range decision.Failures {
		failure, counter := &decision.Failures[i], m.results
		if failure.Errored {
			counter = m.errors
		}
		counter.get(policyLabels{phase, failure.Policy, failure.Effect.String()}).Inc()
	}
	for _, use := range decision.Exceptions {
		m.exceptions.get(exceptionLabels{use.Exception, use.Policy}).Inc()
	}
	for _, change := range decision.Changes {
		if change.Observed {
			m.results.get(policyLabels{phase, change.Policy, "would_patch"}).Inc()
		} else if resultOf(decision) == resultPatched {
			m.results.get(policyLabels{phase, change.Policy, "patched"}).Inc()
		}
	}
}

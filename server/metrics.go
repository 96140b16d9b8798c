package server

import (
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/celgate/celgate/engine"
)

// Callers choose the kind, so that label is bounded. Decode accepts only four operations.
const (
	maxSeries     = 500
	maxKindLength = 63
)

const maxPolicySeries = 2000

// requestMetrics counts and times requests.
type requestMetrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	rejected  *prometheus.CounterVec
	series    seriesCache[requestSeries]
	// These count what each policy did. A pass is not counted, so an ordinary request costs nothing here.
	results, errors, exceptions *boundedCounter
}

type requestSeries struct {
	requests  prometheus.Counter
	durations prometheus.Observer
}

// newMetrics adds the metrics of requests and policies to a registry.
func newMetrics(registry prometheus.Registerer, inFlight *load) *requestMetrics {
	factory, names := promauto.With(registry), []string{"phase", "operation", "kind", "result"}
	byPolicy := []string{"phase", "policy", "result"}
	m := &requestMetrics{
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "celgate_admission_requests_total",
			Help: "AdmissionReviews received.",
		}, names),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "celgate_admission_duration_seconds",
			Help:    "Time from a review's headers to its answer.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .05, .25, 1, 5},
		}, names),
		rejected: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "celgate_rejected_requests_total",
			Help: "Requests that were not an AdmissionReview or were past a limit, by HTTP status.",
		}, []string{"code"}),
		results:    newPolicyCounter(factory, "celgate_policy_results_total", "Validations that were false and mutations that changed an object, by what came of them.", byPolicy, 1),
		errors:     newPolicyCounter(factory, "celgate_policy_errors_total", "Times that a policy could not be evaluated, by what came of it.", byPolicy, 1),
		exceptions: newPolicyCounter(factory, "celgate_exception_uses_total", "Times that an exception excused a request from a binding.", []string{"exception", "policy"}, 0, 1),
	}
	m.series.limit, m.series.unbounded = maxSeries, []int{2}
	m.series.create = func(values []string) requestSeries {
		return requestSeries{m.requests.WithLabelValues(values...), m.durations.WithLabelValues(values...)}
	}
	// An alert misses a series' first increase unless it has seen the zero.
	for _, code := range rejectionCodes {
		m.rejected.WithLabelValues(strconv.Itoa(code))
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "celgate_requests_in_flight",
		Help: "Reviews that have arrived and are not yet answered.",
	}, func() float64 { return float64(inFlight.requests.Load()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "celgate_request_bytes_in_flight",
		Help: "Bytes of the reviews that are arriving or not yet answered.",
	}, func() float64 { return float64(inFlight.bytes.Load()) })
	return m
}

func (m *requestMetrics) observe(phase string, request *engine.Request, outcome result, took time.Duration) {
	s := m.series.get(labelValues{phase, request.Operation, kindLabel(request.Kind.Kind), string(outcome)})
	s.requests.Inc()
	s.durations.Observe(took.Seconds())
}

func (m *requestMetrics) countRejected(code int) {
	m.rejected.WithLabelValues(strconv.Itoa(code)).Inc()
}

func (m *requestMetrics) countPolicies(phase string, decision *engine.Decision) {
	for i := range decision.Failures {
		failure, counter := &decision.Failures[i], m.results
		if failure.Errored {
			counter = m.errors
		}
		counter.get(labelValues{phase, failure.Policy, failure.Effect.String()}).Inc()
	}
	for _, use := range decision.Exceptions {
		m.exceptions.get(labelValues{use.Exception, use.Policy}).Inc()
	}
	for _, change := range decision.Changes {
		if change.Observed {
			m.results.get(labelValues{phase, change.Policy, "would_patch"}).Inc()
		} else if resultOf(decision) == resultPatched {
			m.results.get(labelValues{phase, change.Policy, "patched"}).Inc()
		}
	}
}

func kindLabel(kind string) string {
	if len(kind) > maxKindLength || !utf8.ValidString(kind) {
		return otherLabel
	}
	return kind
}

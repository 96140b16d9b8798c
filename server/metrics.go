package server

import (
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/celgate/celgate/engine"
)

// Callers choose the kind and the operation, so both labels are bounded.
const (
	maxSeries     = 500
	maxKindLength = 63
)

// requestMetrics counts and times requests.
type requestMetrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	rejected  *prometheus.CounterVec
	series    seriesCache[requestLabels, requestSeries]
	policies  *policyMetrics
}

type requestLabels struct {
	phase, operation, kind string
	result                 result
}

func (l requestLabels) other() requestLabels {
	l.kind = otherLabel
	return l
}

type requestSeries struct {
	requests  prometheus.Counter
	durations prometheus.Observer
}

// newMetrics adds the metrics of requests and policies to a registry.
func newMetrics(registry prometheus.Registerer, inFlight *load) *requestMetrics {
	factory, names := promauto.With(registry), []string{"phase", "operation", "kind", "result"}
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
		policies: newPolicyMetrics(factory),
	}
	m.series.limit, m.series.other = maxSeries, requestLabels.other
	m.series.create = func(l requestLabels) requestSeries {
		values := []string{l.phase, l.operation, l.kind, string(l.result)}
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
	s := m.series.get(requestLabels{phase, operationLabel(request.Operation), kindLabel(request.Kind.Kind), outcome})
	s.requests.Inc()
	s.durations.Observe(took.Seconds())
}

func (m *requestMetrics) countRejected(code int) {
	m.rejected.WithLabelValues(strconv.Itoa(code)).Inc()
}

func operationLabel(operation string) string {
	switch operation {
	case "CREATE", "UPDATE", "DELETE", "CONNECT":
		return operation
	}
	return otherLabel
}

func kindLabel(kind string) string {
	if len(kind) > maxKindLength || !utf8.ValidString(kind) {
		return otherLabel
	}
	return kind
}

package server

import (
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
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
	otherLabel    = "other"
)

// Metrics counts and times requests.
type Metrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	rejected  *prometheus.CounterVec

	// known is copied on write, which spares a request the vectors' hashing and locks.
	known  atomic.Pointer[map[labels]series]
	adding sync.Mutex
}

type labels struct {
	phase, operation, kind string
	result                 result
}

type series struct {
	requests  prometheus.Counter
	durations prometheus.Observer
}

// NewMetrics adds the request metrics to a registry.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory, names := promauto.With(registry), []string{"phase", "operation", "kind", "result"}
	m := &Metrics{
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
			Help: "Requests that were not an AdmissionReview, by HTTP status.",
		}, []string{"code"}),
	}
	m.known.Store(&map[labels]series{})
	return m
}

func (m *Metrics) observe(phase string, request *engine.Request, outcome result, took time.Duration) {
	s := m.seriesFor(labels{phase, operationLabel(request.Operation), request.Kind.Kind, outcome})
	s.requests.Inc()
	s.durations.Observe(took.Seconds())
}

func (m *Metrics) countRejected(code int) {
	m.rejected.WithLabelValues(strconv.Itoa(code)).Inc()
}

func (m *Metrics) seriesFor(key labels) series {
	known := *m.known.Load()
	s, found := known[key]
	if !found && (len(known) >= maxSeries || len(key.kind) > maxKindLength || !utf8.ValidString(key.kind)) {
		key.kind = otherLabel
		s, found = known[key]
	}
	if found {
		return s
	}

	m.adding.Lock()
	defer m.adding.Unlock()
	values := []string{key.phase, key.operation, key.kind, string(key.result)}
	s = series{m.requests.WithLabelValues(values...), m.durations.WithLabelValues(values...)}
	grown := maps.Clone(*m.known.Load())
	grown[key] = s
	m.known.Store(&grown)
	return s
}

func operationLabel(operation string) string {
	switch operation {
	case "CREATE", "UPDATE", "DELETE", "CONNECT":
		return operation
	}
	return otherLabel
}

package replica

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/celgate/celgate/server/internal/loop"
	"github.com/celgate/celgate/server/status"
	"github.com/celgate/celgate/server/store"
)

// Reason names a sort of problem in /readyz, in the Lease and in the metric celgate_problems. docs/reference/monitoring.md explains each.
type Reason string

// The reasons.
const (
	NotReady              Reason = "NotReady"
	CutOff                Reason = "CutOff"
	WatchFailing          Reason = "WatchFailing"
	LeaseNotWritten       Reason = "LeaseNotWritten"
	NotReached            Reason = "NotReached"
	NotRegistered         Reason = "NotRegistered"
	RegistrationFailing   Reason = "RegistrationFailing"
	LastGoodNotStored     Reason = "LastGoodNotStored"
	CertificateNotRenewed Reason = "CertificateNotRenewed"
	GeneratorsFailing     Reason = "GeneratorsFailing"
	AuditFailing          Reason = "AuditFailing"

	// The Lease has these in other ways.
	TurnedOff       Reason = "TurnedOff"
	PoliciesNotLive Reason = "PoliciesNotLive"
	ParamsLacking   Reason = "ParamsLacking"
)

// logLines lacks the reasons that pass by themselves in every rollout, or that are logged in more detail elsewhere.
var logLines = map[Reason]struct {
	level zapcore.Level
	text  string
}{
	NotReady:              {zap.InfoLevel, "not ready"},
	CutOff:                {zap.ErrorLevel, "cut off from kube-apiserver"},
	WatchFailing:          {zap.ErrorLevel, "a watch is failing, so what it last saw stays in use"},
	LeaseNotWritten:       {zap.ErrorLevel, "could not write this replica's Lease"},
	RegistrationFailing:   {zap.ErrorLevel, "could not write the webhook configurations"},
	LastGoodNotStored:     {zap.ErrorLevel, "could not store last good versions"},
	CertificateNotRenewed: {zap.ErrorLevel, "could not renew the certificate"},
	GeneratorsFailing:     {zap.ErrorLevel, "generators have a problem"},
	AuditFailing:          {zap.ErrorLevel, "the audit is not complete"},
}

// Health is all that is wrong with a replica, at most one problem for each reason. It is safe for concurrent use.
type Health struct {
	changed loop.Signal
	gauges  *prometheus.GaugeVec
	log     *zap.Logger

	mutex    sync.Mutex
	messages map[Reason]string
}

// NewHealth starts with no problem.
func NewHealth(registry prometheus.Registerer, log *zap.Logger) *Health {
	gauges := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: "celgate_problems", Help: "1 while the replica has a problem of this sort."}, []string{"reason"})
	return &Health{gauges: gauges, log: log, messages: map[Reason]string{}}
}

// Set notes a problem, or with a nil error its end. It logs a problem when that begins or changes.
func (h *Health) Set(reason Reason, err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	before := h.messages[reason]
	if err == nil {
		delete(h.messages, reason)
		h.gauges.WithLabelValues(string(reason)).Set(0)
	} else {
		h.messages[reason] = status.Shorten(err.Error(), status.MaxMessage)
		h.gauges.WithLabelValues(string(reason)).Set(1)
	}
	if h.messages[reason] == before {
		return
	}
	h.changed.Notify()
	if line, logged := logLines[reason]; logged && err != nil {
		h.log.Log(line.level, line.text, zap.Error(err))
	}
}

// Problems lists them by reason, apart from some.
func (h *Health) Problems(except ...Reason) (all []store.Problem) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, reason := range slices.Sorted(maps.Keys(h.messages)) {
		if !slices.Contains(except, reason) {
			all = append(all, store.Problem{Reason: string(reason), Message: h.messages[reason]})
		}
	}
	return all
}

// Package server answers AdmissionReviews over HTTPS.
package server

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
)

const (
	// maxPooledBytes keeps one large request from holding its memory for good.
	maxPooledBytes = 256 << 10

	// The default and the longest timeoutSeconds of a webhook.
	defaultTimeout = 10 * time.Second
	maxTimeout     = 30 * time.Second
)

var (
	buffers         = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	jsonContentType = []string{"application/json"}
)

// Handler serves both phases of admission.
type Handler struct {
	endpoints map[string]endpoint
	live      *Live
	metrics   *metrics
	load      load
	leaving   atomic.Bool // the server is about to shut down
	log       *zap.Logger
}

type endpoint struct {
	controller controller
	route      engine.Route
	check      Check // answers instead of a controller
	phase      string
}

// NewHandler answers with whichever engine is live.
func NewHandler(live *Live, checks map[string]Check, registry prometheus.Registerer, log *zap.Logger) *Handler {
	endpoints := map[string]endpoint{}
	for _, c := range []controller{validator{}, mutator{}} {
		for suffix, route := range routesBySuffix {
			endpoints[c.path()+suffix] = endpoint{controller: c, route: route, phase: strings.TrimPrefix(c.path(), "/")}
		}
	}
	for path, check := range checks {
		endpoints[path] = endpoint{check: check, phase: strings.TrimPrefix(path, "/")}
	}
	h := &Handler{endpoints: endpoints, live: live, log: log}
	h.metrics = newMetrics(registry, &h.load)
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	if h.leaving.Load() {
		// This moves callers to other replicas. Closing a kept connection ourselves would race with their next POST.
		w.Header().Set("Connection", "close")
	}
	to, found := h.endpoints[r.URL.Path]
	if !found {
		h.reject(w, r, http.StatusNotFound, "no such path")
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		h.reject(w, r, http.StatusMethodNotAllowed, "POST an AdmissionReview")
		return
	}

	buffer := buffers.Get().(*bytes.Buffer)
	defer recycle(buffer)
	size, err := h.load.receive(r, buffer)
	if err != nil {
		h.rejectBody(w, r, err)
		return
	}
	defer h.load.done(size)
	request, err := engine.Decode(buffer.Bytes())
	if err != nil {
		h.rejectBody(w, r, err)
		return
	}
	defer request.Release()

	ctx := &deadline{Context: r.Context(), start: start, allowed: timeAllowed(r.URL.RawQuery)}
	defer ctx.stop()
	answer, outcome, err := h.answer(ctx, to, request, buffer)
	if err != nil {
		// An HTTP error, unlike a denial, leaves the outcome to the entry's failurePolicy.
		message := safeError(request, err) // kube-apiserver logs the answer too
		http.Error(w, message, http.StatusInternalServerError)
		call{h.log, to.phase, request, resultError}.write(zap.ErrorLevel, "admission failed", zap.String("message", message))
		h.metrics.observe(to.phase, request, resultError, time.Since(start))
		return
	}

	w.Header()["Content-Type"] = jsonContentType
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	_, _ = w.Write(answer) // the only error is a caller that has gone
	h.metrics.observe(to.phase, request, outcome, time.Since(start))
}

// answer may write over buffer, which holds the request's body.
func (h *Handler) answer(ctx context.Context, to endpoint, request *engine.Request, buffer *bytes.Buffer) ([]byte, result, error) {
	if to.check != nil {
		return to.check.answer(ctx, buffer.Bytes())
	}
	current, err := h.live.await(ctx)
	if err != nil {
		return nil, resultError, err
	}
	decision, err := to.controller.admit(ctx, current, request, to.route)
	if err != nil {
		return nil, resultError, err
	}
	outcome := resultOf(decision)
	call{h.log, to.phase, request, outcome}.logDecision(decision)
	h.metrics.policies.count(to.phase, decision)
	buffer.Reset()
	return decision.AppendReview(buffer.AvailableBuffer(), request), outcome, nil
}

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxPooledBytes {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// timeAllowed is the caller's ?timeout= less a margin, so that an error arrives before the caller gives up.
func timeAllowed(query string) time.Duration {
	timeout := defaultTimeout
	for pair := range strings.SplitSeq(query, "&") {
		if text, found := strings.CutPrefix(pair, "timeout="); found {
			if given, err := time.ParseDuration(text); err == nil && given > 0 {
				timeout = min(given, maxTimeout)
			}
		}
	}
	return timeout - min(timeout/5, time.Second)
}

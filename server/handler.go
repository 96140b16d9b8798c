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

	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server/internal/registration"
)

const (
	// maxPooledBytes keeps one large request from holding its memory for good.
	maxPooledBytes = 256 << 10

	// maxHeaders is ten times what kube-apiserver sends. Each takes far more memory than its text.
	maxHeaders = 100

	// The default and the longest timeoutSeconds of a webhook.
	defaultTimeout = 10 * time.Second
	maxTimeout     = 30 * time.Second
)

var (
	buffers         = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	jsonContentType = []string{"application/json"}
)

// handler serves both phases of admission, and the check of policy ConfigMaps.
type handler struct {
	*process
	endpoints map[string]endpoint
	metrics   *requestMetrics
	load      load
	// leaving is set while callers should move to other replicas.
	leaving atomic.Bool
}

// endpoint has either decide or check.
type endpoint struct {
	phase  string
	decide func(*engine.Engine, context.Context, *engine.Request, engine.Route) (*engine.Decision, error)
	route  engine.Route
	check  *configMapCheck
}

// newHandler answers with whichever engine is live.
func (p *process) newHandler() *handler {
	h := &handler{process: p, endpoints: map[string]endpoint{}}
	for suffix, route := range map[string]engine.Route{"": engine.AllPolicies, registration.AsSentSuffix: engine.AsSent, registration.ConvertedSuffix: engine.Converted} {
		h.endpoints[registration.ValidatePath+suffix] = endpoint{phase: "validate", decide: (*engine.Engine).Validate, route: route}
		h.endpoints[registration.MutatePath+suffix] = endpoint{phase: "mutate", decide: (*engine.Engine).Mutate, route: route}
	}
	if p.replica != nil {
		h.endpoints[registration.CheckPath] = endpoint{phase: "configmaps", check: &configMapCheck{p.replica.Preview, p.replica.Version, make(chan struct{}, 1)}}
	}
	h.metrics = newMetrics(p.registry, &h.load)
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	if h.leaving.Load() {
		// This moves callers to other replicas. Closing a kept connection ourselves would race with their next POST.
		w.Header().Set("Connection", "close")
	}
	if len(r.Header) > maxHeaders {
		h.reject(w, r, http.StatusRequestHeaderFieldsTooLarge, "too many headers")
		return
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

	if h.replica != nil {
		h.replica.NoteCall(r)
	}

	buffer := buffers.Get().(*bytes.Buffer)
	defer recycle(buffer)
	size, err := h.load.receive(r, buffer)
	if err != nil {
		h.rejectBody(w, r, buffer.Bytes(), err)
		return
	}
	defer h.load.done(size)
	request, err := engine.Decode(buffer.Bytes())
	if err != nil {
		h.rejectBody(w, r, buffer.Bytes(), err)
		return
	}
	defer request.Release()
	request.PatchOnly = true

	ctx := &deadline{Context: r.Context(), start: start, allowed: timeAllowed(r.URL.RawQuery), load: &h.load}
	defer ctx.stop()
	record := call{log: h.log, phase: to.phase, request: request, remote: r.RemoteAddr, outcome: resultError}
	answer, outcome, err := h.answer(ctx, to, record, buffer)
	switch {
	case err != nil && ctx.crowdedOut.Load():
		h.rejectBody(w, r, nil, errOverloaded)
		return
	case err != nil:
		// An HTTP error, unlike a denial, leaves the outcome to the entry's failurePolicy.
		message := shorten(err.Error())
		http.Error(w, message, http.StatusInternalServerError)
		record.write(zap.ErrorLevel, "admission failed", zap.String("message", message))
		h.metrics.observe(to.phase, request, resultError, time.Since(start))
		return
	}

	w.Header()["Content-Type"] = jsonContentType
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	_, _ = w.Write(answer) // The only error is a caller that has gone.
	h.metrics.observe(to.phase, request, outcome, time.Since(start))
}

// answer may write over buffer, which holds the request's body.
func (h *handler) answer(ctx context.Context, to endpoint, record call, buffer *bytes.Buffer) ([]byte, result, error) {
	if to.check != nil {
		return to.check.answer(ctx, buffer.Bytes())
	}
	current, err := h.live.Await(ctx)
	if err != nil {
		return nil, resultError, err
	}
	decision, err := to.decide(current, ctx, record.request, to.route)
	if err != nil {
		return nil, resultError, err
	}
	record.outcome = resultOf(decision)
	record.logDecision(decision, h.requestLog)
	h.metrics.countPolicies(to.phase, decision)
	buffer.Reset()
	return decision.AppendReview(buffer.AvailableBuffer(), record.request), record.outcome, nil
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

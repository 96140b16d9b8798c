// Package server answers AdmissionReviews over HTTPS.
package server

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
)

const (
	// maxBodyBytes fits the update of a 1 MiB ConfigMap in which every byte is escaped to six.
	maxBodyBytes = 16 << 20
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
	metrics   *Metrics
	log       *zap.Logger
}

type endpoint struct {
	controller controller
	route      engine.Route
	check      Check // answers instead of a controller
	phase      string
}

// NewHandler answers with whichever engine is live.
func NewHandler(live *Live, checks map[string]Check, metrics *Metrics, log *zap.Logger) *Handler {
	endpoints := map[string]endpoint{}
	for _, c := range []controller{validator{}, mutator{}} {
		for suffix, route := range routesBySuffix {
			endpoints[c.path()+suffix] = endpoint{controller: c, route: route, phase: strings.TrimPrefix(c.path(), "/")}
		}
	}
	for path, check := range checks {
		endpoints[path] = endpoint{check: check, phase: strings.TrimPrefix(path, "/")}
	}
	return &Handler{endpoints, live, metrics, log}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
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
	request, err := readReview(w, r, buffer)
	if err != nil {
		code := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			code = http.StatusRequestEntityTooLarge
		}
		h.reject(w, r, code, err.Error())
		return
	}
	defer request.Release()

	ctx := &deadline{Context: r.Context(), at: start.Add(timeAllowed(r.URL.RawQuery))}
	defer ctx.stop()
	answer, outcome, err := h.answer(ctx, to, request, buffer)
	if err != nil {
		// An HTTP error, unlike a denial, leaves the outcome to the entry's failurePolicy.
		http.Error(w, err.Error(), http.StatusInternalServerError)
		logError(h.log, to.phase, request, err)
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
	logDecision(h.log, to.phase, request, decision)
	buffer.Reset()
	return decision.AppendReview(buffer.AvailableBuffer(), request), resultOf(decision), nil
}

// reject answers what is not a review. The reason is not logged, since a parser's error may quote the body.
func (h *Handler) reject(w http.ResponseWriter, r *http.Request, code int, reason string) {
	http.Error(w, reason, code)
	h.log.Warn("request rejected", zap.Int("code", code), zap.String("remote", r.RemoteAddr))
	h.metrics.countRejected(code)
}

func readReview(w http.ResponseWriter, r *http.Request, buffer *bytes.Buffer) (*engine.Request, error) {
	if r.ContentLength > maxBodyBytes {
		return nil, &http.MaxBytesError{Limit: maxBodyBytes}
	}
	if _, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		return nil, err
	}
	return engine.Decode(buffer.Bytes())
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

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
	phase      string
}

// NewHandler answers with whichever engine is live.
func NewHandler(live *Live, metrics *Metrics, log *zap.Logger) *Handler {
	endpoints := map[string]endpoint{}
	for _, c := range []controller{validator{}, mutator{}} {
		for suffix, route := range routesBySuffix {
			endpoints[c.path()+suffix] = endpoint{c, route, strings.TrimPrefix(c.path(), "/")}
		}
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
	decision, err := h.decide(ctx, to, request)
	if err != nil {
		// An HTTP error, unlike a denial, leaves the outcome to the entry's failurePolicy.
		http.Error(w, err.Error(), http.StatusInternalServerError)
		logError(h.log, to.phase, request, err)
		h.metrics.observe(to.phase, request, resultError, time.Since(start))
		return
	}

	buffer.Reset()
	buffer.Write(decision.AppendReview(buffer.AvailableBuffer(), request))
	w.Header()["Content-Type"] = jsonContentType
	w.Header().Set("Content-Length", strconv.Itoa(buffer.Len()))
	_, _ = w.Write(buffer.Bytes()) // the only error is a caller that has gone
	logDecision(h.log, to.phase, request, decision)
	h.metrics.observe(to.phase, request, resultOf(decision), time.Since(start))
}

func (h *Handler) decide(ctx context.Context, to endpoint, request *engine.Request) (*engine.Decision, error) {
	current, err := h.live.await(ctx)
	if err != nil {
		return nil, err
	}
	return to.controller.admit(ctx, current, request, to.route)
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

package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const (
	// readTimeout bounds a slow client's handshake, headers and body.
	readTimeout  = 10 * time.Second
	writeTimeout = maxTimeout + readTimeout
	// idleTimeout is longer than kube-apiserver's 90 s. Closing first would race with a POST, which it does not retry.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
	maxScrapes     = 8

	// maxConnections is twice the requests that may be in flight.
	maxConnections, maxOpsConnections = 2 * maxRequestsInFlight, 128
)

// serve answers on both listeners until the context ends, and then drains.
func (p *process) serve(ctx context.Context, handler *handler, admissionListener, opsListener net.Listener) error {
	// kube-apiserver speaks HTTP/1.1 to a Service anyway, and it costs less per request than HTTP/2.
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: p.certificate.GetCertificate, NextProtos: []string{"http/1.1"}}
	if err := p.Clients.require(config); err != nil {
		return err
	}
	admission, ops := p.httpServer(handler), p.httpServer(p.opsHandler(ctx))
	defer admission.Close()
	defer ops.Close()

	failed := make(chan error, 2)
	go func() {
		failed <- admission.Serve(limit(tls.NewListener(admissionListener, config), maxConnections, p.log))
	}()
	go func() { failed <- ops.Serve(limit(opsListener, maxOpsConnections, p.log)) }()
	p.log.Info("listening", zap.Stringer("admission", admissionListener.Addr()), zap.Stringer("ops", opsListener.Addr()))
	ticks, secondsCutOff := time.Tick(time.Second), 0
	for ctx.Err() == nil {
		select {
		case err := <-failed:
			return err
		case <-ticks:
			secondsCutOff++
			if !p.isCutOff() {
				secondsCutOff = 0
			}
			// Failing readiness stops only new connections. Those in use end with their next answer.
			// Those that then still stand idle are closed, since they would bring a request at some later time.
			handler.leaving.Store(secondsCutOff > 0)
			admission.SetKeepAlivesEnabled(secondsCutOff < 3)
		case <-ctx.Done():
		}
	}

	handler.leaving.Store(true)
	p.log.Info("shutting down", zap.Stringer("delay", p.ShutdownDelay))
	time.Sleep(p.ShutdownDelay)

	p.log.Info("draining")
	draining, cancel := context.WithTimeout(context.Background(), maxTimeout)
	defer cancel()
	if err := admission.Shutdown(draining); err != nil {
		return fmt.Errorf("draining: %w", err)
	}
	return nil
}

func (p *process) isCutOff() bool { return p.replica != nil && p.replica.IsCutOff() }

func (p *process) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:        handler,
		ConnState:      noteState,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       zap.NewStdLog(p.log),
	}
}

func (p *process) opsHandler(running context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { p.writeReadiness(w, running.Err() != nil) })
	return mux
}

// writeReadiness says "ok" only when nothing is wrong. It fails only when another replica would answer better:
// most problems are the same on all of them, and a Service with no endpoint refuses every write.
func (p *process) writeReadiness(w http.ResponseWriter, shuttingDown bool) {
	problems := p.health.Problems()
	code, verdict := http.StatusServiceUnavailable, ""
	switch {
	case shuttingDown:
		verdict = "shutting down"
	case p.live.Load().Engine == nil:
		verdict = "policies have not synced yet"
	case p.isCutOff():
		verdict = "cut off from kube-apiserver"
	case len(problems) > 0:
		code, verdict = http.StatusOK, "serving, with problems"
	default:
		code, verdict = http.StatusOK, "ok"
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	fmt.Fprintln(w, verdict)
	for _, problem := range problems {
		fmt.Fprintf(w, "%s: %q\n", problem.Reason, problem.Message)
	}
}

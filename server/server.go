package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const (
	// readTimeout bounds a slow client's handshake, headers and body.
	readTimeout  = 10 * time.Second
	writeTimeout = maxTimeout + readTimeout
	// idleTimeout is longer than kube-apiserver's 90 s. Closing first would race with a POST, which it does not retry.
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	maxScrapes     = 8
)

// Server is the admission listener and the one for probes and metrics.
type Server struct {
	Admission, Ops net.Listener
	GetCertificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	Clients        Clients
	Live           *Live
	Registry       *prometheus.Registry
	Log            *zap.Logger

	// Checks are further admission paths, such as "/configmaps". A path less its slash is its phase in the metrics.
	Checks map[string]Check
	// ShutdownDelay is how long to serve on after readiness has failed, since callers learn of that late.
	ShutdownDelay time.Duration
}

// Run serves until the context ends. Then it fails readiness, serves for ShutdownDelay, and lets the requests under way finish.
func (s Server) Run(ctx context.Context) error {
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.GetCertificate}
	if err := s.Clients.require(config); err != nil {
		return err
	}
	handler := NewHandler(s.Live, s.Checks, s.Registry, s.Log)
	admission := s.httpServer(handler)
	admission.TLSConfig = config
	defer admission.Close()
	ops := s.httpServer(s.opsHandler(ctx))
	defer ops.Close()

	failed := make(chan error, 2)
	go func() { failed <- admission.ServeTLS(s.Admission, "", "") }()
	go func() { failed <- ops.Serve(s.Ops) }()
	s.Log.Info("listening", zap.Stringer("admission", s.Admission.Addr()), zap.Stringer("ops", s.Ops.Addr()))
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	handler.leaving.Store(true)
	s.Log.Info("shutting down", zap.Stringer("delay", s.ShutdownDelay))
	time.Sleep(s.ShutdownDelay)

	s.Log.Info("draining")
	draining, cancel := context.WithTimeout(context.Background(), maxTimeout)
	defer cancel()
	if err := admission.Shutdown(draining); err != nil {
		return fmt.Errorf("draining: %w", err)
	}
	return nil
}

func (s Server) httpServer(handler http.Handler) *http.Server {
	// kube-apiserver speaks HTTP/1.1 to a Service anyway, and it costs less per request than HTTP/2.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:        handler,
		Protocols:      &protocols,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       zap.NewStdLog(s.Log),
	}
}

func (s Server) opsHandler(running context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case running.Err() != nil:
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
		case !s.Live.Ready():
			http.Error(w, "policies have not synced yet", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	return mux
}

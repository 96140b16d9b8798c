package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/go-logr/zapr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"

	"github.com/celgate/celgate/server/internal/certificate"
	"github.com/celgate/celgate/server/internal/replica"
)

// process is the parts of one running celgate.
type process struct {
	Config
	log *zap.Logger
	// requestLog holds lines until it is synced, so that those of one request take one write.
	requestLog  *zap.Logger
	registry    *prometheus.Registry
	live        *replica.Live
	health      *replica.Health
	certificate certificate.Holder
	// replica is nil with --policies.
	replica *replica.Replica
}

func newProcess(config Config, log *zap.Logger) *process {
	config.Certificate.CA = cmp.Or(config.Certificate.CA, config.Certificate.Chain)
	config.Registration.Owner = cmp.Or(config.Registration.Owner, config.Registration.Name)
	registry := prometheus.NewRegistry()
	return &process{Config: config, log: log, requestLog: log, registry: registry, live: replica.NewLive(registry, log), health: replica.NewHealth(registry, log)}
}

// Run serves until the context ends. Then it fails readiness, serves on for ShutdownDelay, and lets the requests under way finish.
func Run(ctx context.Context, config Config) error {
	level, err := zapcore.ParseLevel(config.LogLevel)
	if err != nil {
		return fmt.Errorf("--log-level: %w", err)
	}
	stderr := zapcore.Lock(zapcore.AddSync(struct{ io.Writer }{os.Stderr})) // Without the file's Sync, which would wait for a disk.
	batches := &zapcore.BufferedWriteSyncer{WS: stderr, Size: 64 << 10}
	defer batches.Stop() //nolint:errcheck // there is nowhere to report it
	log := newLogger(stderr, level)
	klog.SetLogger(zapr.NewLogger(log))
	p := newProcess(config, log)
	p.requestLog = newLogger(batches, level)

	// Listening comes first, so that a taken port is found before any webhook points at it.
	admission, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return err
	}
	defer admission.Close()
	ops, err := net.Listen("tcp", config.OpsListen)
	if err != nil {
		return err
	}
	defer ops.Close()

	// The watches outlive the signal, as requests that are draining still read them.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		stopWatching()
		if p.replica != nil {
			p.replica.Wait()
		}
	}()
	if len(config.Policies) > 0 {
		err = p.startOnFiles(watching)
	} else {
		err = p.startOnCluster(watching, admission.Addr().(*net.TCPAddr).Port)
	}
	if err != nil {
		return err
	}
	p.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "celgate_certificate_expiry_timestamp_seconds", Help: "When the certificate being served ends.",
		}, func() float64 { return float64(p.certificate.Expiry().Unix()) }))
	handler := p.newHandler()
	go paceCollector(watching, &handler.load.served)
	return p.serve(ctx, handler, admission, ops)
}

// newLogger writes JSON lines. It does not sample, since each denial is a record.
func newLogger(to zapcore.WriteSyncer, level zapcore.Level) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(format), to, level))
}

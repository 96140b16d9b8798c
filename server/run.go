package server

import (
	"cmp"
	"context"
	"fmt"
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
	log         *zap.Logger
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
	return &process{Config: config, log: log, registry: registry, live: replica.NewLive(registry, log), health: replica.NewHealth(registry, log)}
}

// Run serves until the context ends. Then it fails readiness, serves on for ShutdownDelay, and lets the requests under way finish.
func Run(ctx context.Context, config Config) error {
	log, err := newLogger(config.LogLevel)
	if err != nil {
		return err
	}
	klog.SetLogger(zapr.NewLogger(log))
	p := newProcess(config, log)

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

// newLogger writes JSON lines to standard error. It does not sample, since each denial is a record.
func newLogger(levelName string) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(levelName)
	if err != nil {
		return nil, fmt.Errorf("--log-level: %w", err)
	}
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.Lock(os.Stderr), level)), nil
}

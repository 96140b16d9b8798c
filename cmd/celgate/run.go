package main

import (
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

	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/reload"
)

// process is the parts that both modes fill.
type process struct {
	options
	log      *zap.Logger
	live     *server.Live
	holder   *certificate.Holder
	registry *prometheus.Registry
	// cluster is nil with --policies.
	cluster *reload.Cluster
}

func run(ctx context.Context, o options) error {
	log, err := newLogger(o.logLevel)
	if err != nil {
		return err
	}
	klog.SetLogger(zapr.NewLogger(log))

	// Listening comes first, so that a taken port is found before any webhook points at it.
	admission, err := net.Listen("tcp", o.listen)
	if err != nil {
		return err
	}
	defer admission.Close()
	ops, err := net.Listen("tcp", o.opsListen)
	if err != nil {
		return err
	}
	defer ops.Close()

	// The watches outlive the signal, as requests that are draining still read them.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	p := &process{options: o, log: log, live: server.NewLive(), holder: &certificate.Holder{}, registry: prometheus.NewRegistry()}
	if len(o.policies) > 0 {
		err = p.startOnFiles(watching)
	} else {
		err = p.startOnCluster(watching, admission.Addr().(*net.TCPAddr).Port)
	}
	if err != nil {
		return err
	}
	var checks map[string]server.Check
	if p.cluster != nil {
		checks = p.cluster.Checks()
		defer func() {
			stopWatching()
			p.cluster.Wait()
		}()
	}

	p.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "celgate_certificate_expiry_timestamp_seconds", Help: "When the certificate being served ends.",
		}, func() float64 { return float64(p.holder.Expiry().Unix()) }))
	return server.Server{
		Admission: admission, Ops: ops, GetCertificate: p.holder.GetCertificate, Live: p.live, Registry: p.registry, Log: log,
		Checks: checks, ShutdownDelay: o.shutdownDelay,
		Clients: o.clients,
	}.Run(ctx)
}

func (p *process) startOnFiles(ctx context.Context) error {
	if err := reload.Files(ctx, p.policies, p.settings, p.live, p.registry, p.log); err != nil {
		return err
	}
	if p.certificate.Chain != "" {
		return p.certificate.Follow(ctx, p.holder, p.log, func() {})
	}
	bundle, err := certificate.Generate("127.0.0.1", "localhost")
	if err != nil {
		return err
	}
	return p.holder.Set(bundle)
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

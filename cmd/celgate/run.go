package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/go-logr/zapr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/reload"
)

const secretTimeout = 30 * time.Second

// process is the parts that both modes fill.
type process struct {
	options
	log    *zap.Logger
	live   *server.Live
	holder *certificate.Holder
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
	p := process{o, log, server.NewLive(), &certificate.Holder{}}
	start := p.startOnCluster
	if len(o.policies) > 0 {
		start = p.startOnFiles
	}
	if err := start(watching); err != nil {
		return err
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return server.Server{
		Admission: admission, Ops: ops, GetCertificate: p.holder.GetCertificate, Live: p.live, Registry: registry, Log: log,
		Clients: o.clients,
	}.Run(ctx)
}

func (p process) startOnFiles(ctx context.Context) error {
	if err := reload.Files(ctx, p.policies, p.live, p.log); err != nil {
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

func (p process) startOnCluster(ctx context.Context) error {
	config, err := p.restConfig()
	if err != nil {
		return err
	}
	clients, err := cluster.NewClients(config)
	if err != nil {
		return err
	}
	reloader := reload.NewCluster(clients, p.registration, p.holder, p.live, p.log)
	if p.certificate.Chain != "" {
		err = p.certificate.Follow(ctx, p.holder, p.log, reloader.Trigger)
	} else {
		err = p.useSharedCertificate(ctx, clients)
	}
	if err != nil {
		return err
	}
	return reloader.Start(ctx)
}

func (p process) useSharedCertificate(ctx context.Context, clients cluster.Clients) error {
	host, err := p.host()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	bundle, err := certificate.Shared(ctx, clients.Core.Secrets(p.registration.Namespace), p.registration.Name+"-tls", host)
	if err != nil {
		return err
	}
	return p.holder.Set(bundle)
}

// restConfig never falls back to ~/.kube/config: registering webhooks in whichever cluster is current must be asked for.
func (o options) restConfig() (*rest.Config, error) {
	if o.kubeconfig != "" {
		return clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("outside a cluster, give --policies or --kubeconfig: %w", err)
	}
	return config, nil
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

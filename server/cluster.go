package server

import (
	"context"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/certificate"
	"github.com/celgate/celgate/server/internal/generate"
	"github.com/celgate/celgate/server/internal/replica"
	"github.com/celgate/celgate/server/internal/reports"
	"github.com/celgate/celgate/server/status"
)

func (p *process) startOnCluster(ctx context.Context, port int) error {
	clients, err := p.clients()
	if err != nil {
		return err
	}
	name, err := p.replicaName(port)
	if err != nil {
		return err
	}
	home := p.Registration.Namespace
	p.Settings.OwnNamespace = home
	generators := generate.Options{
		Name: p.Registration.Name, Namespace: home, CopyNamespaces: p.CopyNamespaces, Observe: p.Settings.Observe, OwnSecret: p.secretName(), Served: &p.certificate,
		Live: p.live, Health: p.health, Log: p.log,
	}
	options := replica.Options{
		Clients: clients, Registration: p.Registration, Settings: p.Settings, Name: name, Config: status.NewConfig(os.Args[1:], os.Environ()),
		Files: p.Certificate, Served: &p.certificate, Tasks: []replica.Task{generators.Task(p.registry)},
		Live: p.live, Health: p.health, Registry: p.registry, Log: p.log,
	}
	if p.Audit {
		audit := reports.Options{Name: p.Registration.Name, Live: p.live, Health: p.health, Log: p.log}
		options.Tasks = append(options.Tasks, audit.Task(p.registry))
	}
	if p.Certificate.Chain == "" {
		host, err := p.hostName()
		if err != nil {
			return err
		}
		options.Secret = &certificate.Secret{Client: clients.Core.Secrets(home), Namespace: home, Name: p.secretName(), Host: host, Lifetime: p.CertificateLifetime}
	}
	if p.replica, err = replica.Start(ctx, options); err != nil {
		p.logMissingRights(ctx, clients)
		return err
	}
	go p.logMissingRights(ctx, clients)
	return nil
}

// replicaName includes the port by default, as replicas on the host's network or outside a cluster may share a host name.
func (c Config) replicaName(port int) (string, error) {
	if c.PodName != "" {
		return c.PodName, nil
	}
	host, err := os.Hostname()
	return fmt.Sprintf("%s-%d", strings.ToLower(strings.ReplaceAll(host, "_", "-")), port), err
}

// clients never falls back to ~/.kube/config: registering webhooks in whichever cluster is current must be asked for.
func (c Config) clients() (cluster.Clients, error) {
	config, err := rest.InClusterConfig()
	if c.Kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	} else if err != nil {
		err = fmt.Errorf("outside a cluster, give --policies or --kubeconfig: %w", err)
	}
	if err != nil {
		return cluster.Clients{}, err
	}
	// The way to kube-apiserver is short. The user agent also names the manager of what celgate writes.
	config.DisableCompression, config.UserAgent = true, "celgate"
	return cluster.NewClients(config)
}

package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/generate"
	"github.com/celgate/celgate/server/leader"
	"github.com/celgate/celgate/server/reload"
	"github.com/celgate/celgate/server/replica"
	"github.com/celgate/celgate/server/rounds"
)

func (p *process) startOnCluster(ctx context.Context, port int) error {
	config, err := p.restConfig()
	if err != nil {
		return err
	}
	clients, err := cluster.NewClients(config)
	if err != nil {
		return err
	}
	name, err := p.replicaName(port)
	if err != nil {
		return err
	}
	secret, err := p.secret(clients)
	if err != nil {
		return err
	}

	loop, offered := rounds.New(ctx), &certificate.Holder{}
	if secret == nil {
		err = p.certificate.Follow(ctx, offered, p.log, loop.Trigger)
	} else {
		err = secret.Follow(ctx, offered, loop.Trigger)
	}
	if err != nil {
		p.logMissingRights(ctx, clients, secret)
		return err
	}
	go p.logMissingRights(ctx, clients, secret)
	if err := p.holder.Set(offered.Bundle()); err != nil {
		return err
	}

	generator := generate.Options{Clients: clients, Namespace: p.registration.Namespace, OwnSecret: p.secretName(), Served: p.holder, Log: p.log}
	p.settings.OwnNamespace = p.registration.Namespace
	p.cluster = &reload.Cluster{
		Leader: &leader.Leader{
			Clients: clients, Options: p.registration, Secret: secret, Tasks: []leader.Task{generator.Task}, Log: p.log,
			Lease: replica.Lease{
				Client:       clients.Coordination.Leases(p.registration.Namespace),
				Installation: p.registration.Name, Name: name, Config: replica.NewConfig(os.Args[1:], os.Environ()),
			},
		},
		Settings: p.settings, Offered: offered, Served: p.holder, Live: p.live, Registry: p.registry, Log: p.log,
	}
	return p.cluster.Start(ctx, loop)
}

func (o options) secretName() string { return o.registration.Name + "-tls" }

// secret is nil when the certificate is given.
func (o options) secret(clients cluster.Clients) (*certificate.Secret, error) {
	if o.certificate.Chain != "" {
		return nil, nil
	}
	host, err := o.host()
	return &certificate.Secret{
		Client: clients.Core.Secrets(o.registration.Namespace), Name: o.secretName(), Host: host, Lifetime: o.certificateLifetime,
	}, err
}

// replicaName includes the port by default, as replicas on the host's network or outside a cluster may share a host name.
func (o options) replicaName(port int) (string, error) {
	if o.podName != "" {
		return o.podName, nil
	}
	host, err := os.Hostname()
	return fmt.Sprintf("%s-%d", strings.ToLower(strings.ReplaceAll(host, "_", "-")), port), err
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

package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/celgate/celgate/test/internal/chart"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

// certificateLifetime has celgate replace its CA every minute.
const certificateLifetime = 90 * time.Second

// site is a cluster with celgate installed.
type site struct {
	binary string
	log    io.Writer

	cluster  *lab.Cluster
	clients  *kubernetes.Clientset
	service  *service
	flags    []string
	replicas []*replica
	launched int

	revision int // It counts the changes to the registry policy.
	moves    int // It counts the changes to the moving policy.
	rollouts int // It counts the restarts of the workloads.
	hosts    int // It counts the hosts that Ingresses have claimed.
	traffic  *traffic
	outages  []outage
}

func (s *site) start(ctx context.Context) (err error) {
	if s.cluster, err = lab.Start(ctx, lab.Options{Controllers: []string{"deployment", "replicaset", "garbagecollector", "clusterrole-aggregation"}}); err != nil {
		return err
	}
	s.cluster.Config.WarningHandler = rest.NoWarnings{} // The warnings are lint's advice about the test's policies.
	if s.clients, err = kubernetes.NewForConfig(s.cluster.Config); err != nil {
		return err
	}
	if s.service, err = startService(); err != nil {
		return err
	}
	if err := s.prepareAudit(ctx); err != nil {
		return err
	}
	if err := chart.Install(ctx, s.cluster, "deploy/chart", "--set=audit.enabled=true,library.policies={unique-ingress-hosts}"); err != nil {
		return err
	}
	if s.flags, err = chart.PodFlags(ctx, s.cluster); err != nil {
		return err
	}
	if err := s.applyFixedPolicies(ctx); err != nil {
		return err
	}
	if err := s.applyPolicy(ctx, goodExpression); err != nil {
		return err
	}
	if err := s.fill(ctx, 2); err != nil {
		return err
	}
	if err := s.awaitInstalled(ctx); err != nil {
		return err
	}
	return s.rollWorkloads(ctx)
}

func (s *site) stop() {
	for _, replica := range s.replicas {
		replica.Kill()
	}
	if s.service != nil {
		s.service.Close()
	}
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

// gauges scrapes the first series of each named gauge.
func gauges(ctx context.Context, replica *launch.Celgate, names ...string) ([]float64, error) {
	families, err := chart.Metrics(ctx, replica)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(names))
	for i, name := range names {
		if families[name] == nil {
			return nil, fmt.Errorf("%s is not exported", name)
		}
		values[i] = families[name].Metric[0].GetGauge().GetValue()
	}
	return values, nil
}

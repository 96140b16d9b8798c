package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/celgate/celgate/test/chart"
	"github.com/celgate/celgate/test/lab"
	"github.com/celgate/celgate/test/launch"
)

// certificateLifetime has celgate replace its CA every minute.
const certificateLifetime = 90 * time.Second

// site is a cluster with celgate installed.
type site struct {
	binary string
	log    io.Writer

	cluster  *lab.Cluster
	clients  *kubernetes.Clientset
	balancer *balancer
	flags    []string
	replicas []*launch.Celgate
	launched int

	revision int // of the policies
	traffic  *traffic
	outages  []outage
}

func (s *site) start(ctx context.Context) (err error) {
	if s.cluster, err = lab.Start(ctx, lab.Options{}); err != nil {
		return err
	}
	s.cluster.Config.WarningHandler = rest.NoWarnings{} // lint's advice about the test's policies
	if s.clients, err = kubernetes.NewForConfig(s.cluster.Config); err != nil {
		return err
	}
	if s.balancer, err = startBalancer(); err != nil {
		return err
	}
	if err := chart.Install(ctx, s.cluster, "deploy/chart"); err != nil {
		return err
	}
	if s.flags, err = chart.PodFlags(ctx, s.cluster); err != nil {
		return err
	}
	s.flags = append(s.flags, "--url=https://"+s.balancer.Addr().String(), "--certificate-lifetime="+certificateLifetime.String())
	if err := s.applyFixedPolicies(ctx); err != nil {
		return err
	}
	if err := s.applyPolicy(ctx, goodExpression); err != nil {
		return err
	}
	if err := s.fill(ctx, 2); err != nil {
		return err
	}
	return s.awaitInstalled(ctx)
}

func (s *site) stop() {
	for _, replica := range s.replicas {
		replica.Kill()
	}
	if s.balancer != nil {
		s.balancer.Close()
	}
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

// fill starts replicas together until there are that many, and waits until all are ready.
// They join the balancer together, or the first would get every connection and keep it.
func (s *site) fill(ctx context.Context, count int) error {
	running := len(s.replicas)
	for len(s.replicas) < count {
		replica, err := launch.New(s.binary, s.log)
		if err != nil {
			return err
		}
		s.launched++
		if err := replica.Start(append([]string{fmt.Sprint("--pod-name=celgate-", s.launched)}, s.flags...)...); err != nil {
			return err
		}
		s.replicas = append(s.replicas, replica)
	}
	for _, replica := range s.replicas[running:] {
		if err := replica.Await(ctx, "/readyz"); err != nil {
			return err
		}
	}
	for _, replica := range s.replicas[running:] {
		s.balancer.set(replica.Address, true)
		go s.removeWhenUnready(replica)
	}
	return nil
}

// removeWhenUnready takes a replica out of the balancer a moment after its probe first fails, as a cluster would.
// It stays out, so replicas that drop their readiness for no reason show as failed Pods.
func (s *site) removeWhenUnready(replica *launch.Celgate) {
	for replica.Probe("/readyz") {
		time.Sleep(500 * time.Millisecond)
	}
	s.balancer.set(replica.Address, false)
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

package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

// replica is one celgate process with its own way to kube-apiserver.
type replica struct {
	*launch.Celgate
	link *lab.Relay
	// left closes when the process has ended and the service has dropped it.
	left chan struct{}
}

// service sends kube-apiserver's connections to the replicas that are ready.
type service struct {
	*lab.Relay

	mutex sync.Mutex
	ready map[string]bool
}

func startService() (*service, error) {
	relay, err := lab.NewRelay()
	return &service{Relay: relay, ready: map[string]bool{}}, err
}

func (s *service) set(address string, ready bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if ready {
		s.ready[address] = true
	} else {
		delete(s.ready, address)
	}
	s.LeadNewTo(slices.Sorted(maps.Keys(s.ready))...)
}

func (s *service) has(address string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.ready[address]
}

// follow probes a replica as a kubelet would, until its process ends.
func (s *service) follow(r *replica) {
	defer close(r.left)
	defer r.link.Close()
	defer s.set(r.Address, false)
	for {
		select {
		case <-r.Exited():
			return
		case <-time.After(500 * time.Millisecond):
			s.set(r.Address, r.Probe("/readyz"))
		}
	}
}

func (s *site) awaitInService(ctx context.Context, r *replica, wanted bool) error {
	return expect.Eventually(ctx, func() error {
		if s.service.has(r.Address) != wanted {
			return fmt.Errorf("the readiness of %s has not turned %t", r.Address, wanted)
		}
		return nil
	})
}

// fill starts replicas together until there are that many, and waits until all are ready.
// They join the service together, or the first would get every connection and keep it.
func (s *site) fill(ctx context.Context, count int) error {
	running := len(s.replicas)
	for len(s.replicas) < count {
		r, err := s.startReplica()
		if err != nil {
			return err
		}
		s.replicas = append(s.replicas, r)
	}
	for _, r := range s.replicas[running:] {
		if err := r.Await(ctx, "/readyz"); err != nil {
			return err
		}
	}
	for _, r := range s.replicas[running:] {
		s.service.set(r.Address, true)
		go s.service.follow(r)
	}
	return nil
}

func (s *site) startReplica() (r *replica, err error) {
	s.launched++
	name := fmt.Sprint("celgate-", s.launched)
	r = &replica{left: make(chan struct{})}
	if r.Celgate, err = launch.New(s.binary, s.log); err != nil {
		return nil, err
	}
	if r.link, err = lab.NewRelay(s.cluster.Address); err != nil {
		return nil, err
	}
	// The last of the chart's flags is the ServiceAccount's kubeconfig.
	direct, linked := strings.TrimPrefix(s.flags[len(s.flags)-1], "--kubeconfig="), filepath.Join(s.cluster.Folder, name+".kubeconfig")
	if err := r.link.Redirect(direct, linked); err != nil {
		return nil, err
	}
	flags := []string{"--pod-name=" + name, "--kubeconfig=" + linked, "--url=" + s.service.URL(), "--certificate-lifetime=" + certificateLifetime.String()}
	return r, r.Start(slices.Concat(s.flags, flags)...)
}

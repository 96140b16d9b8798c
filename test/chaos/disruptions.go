package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

// outage is a time in which requests may fail. A bad Pod may never be admitted.
type outage struct {
	cause      string
	start, end time.Time
}

func (s *site) excuse(cause string, during func() error) error {
	start := time.Now()
	err := during()
	s.outages = append(s.outages, outage{cause, start, time.Now()})
	return err
}

// roll replaces each replica as the Deployment would: the new one is ready before the old one gets SIGTERM.
func (s *site) roll(ctx context.Context) error {
	for range 2 {
		if err := s.fill(ctx, 3); err != nil {
			return err
		}
		oldest := s.replicas[0]
		s.replicas = s.replicas[1:]
		if err := oldest.Stop(); err != nil {
			return err
		}
	}
	return nil
}

// closingTime is for kube-apiserver to notice that a killed process's connections have closed.
const closingTime = 250 * time.Millisecond

// findLeader gives the leading replica's place in the list.
func (s *site) findLeader(ctx context.Context) (leader int, err error) {
	err = expect.Eventually(ctx, func() error {
		leader = slices.IndexFunc(s.replicas, func(r *replica) bool {
			leads, err := gauges(ctx, r.Celgate, "celgate_leader")
			return err == nil && leads[0] == 1
		})
		if leader < 0 {
			return errors.New("no replica leads")
		}
		return nil
	})
	return leader, err
}

func (s *site) killLeader(ctx context.Context) error {
	leader, err := s.findLeader(ctx)
	if err != nil {
		return err
	}
	victim := s.replicas[leader]
	s.replicas = slices.Delete(s.replicas, leader, leader+1)
	_ = s.excuse("sent to a killed process", func() error {
		victim.Kill()
		<-victim.left
		time.Sleep(closingTime)
		return nil
	})
	return s.fill(ctx, 2)
}

// pauseLeader has the other replica take over and change the rules. The old leader must not change them back when it wakes.
func (s *site) pauseLeader(ctx context.Context) error {
	leader, err := s.findLeader(ctx)
	if err != nil {
		return err
	}
	paused := s.replicas[leader]
	if err := s.excuse("sent to a paused process", func() error {
		paused.Signal(launch.Pause)
		defer paused.Signal(launch.Resume)
		return errors.Join(s.awaitInService(ctx, paused, false), s.moveRule(ctx))
	}); err != nil {
		return err
	}
	return errors.Join(s.awaitInService(ctx, paused, true), s.holdsFor(ctx, s.checkMoved))
}

// partition cuts the leader off from kube-apiserver, which can still call it. Once it has turned unready,
// no request may get its old policies.
func (s *site) partition(ctx context.Context) error {
	leader, err := s.findLeader(ctx)
	if err != nil {
		return err
	}
	cutOff := s.replicas[leader]
	cutOff.link.LeadTo()
	if err := errors.Join(s.moveRule(ctx), s.awaitInService(ctx, cutOff, false)); err != nil {
		return err
	}
	if err := errors.Join(s.applyPolicy(ctx, goodExpression), s.holdsFor(ctx, s.checkRevision, s.checkMoved)); err != nil {
		return err
	}
	cutOff.link.LeadTo(s.cluster.Address)
	return s.awaitInService(ctx, cutOff, true)
}

// refuseConfiguration has the cluster refuse every write of celgate's validating configuration. New replicas must
// still become ready, and a change that needs no new rule must still go live.
func (s *site) refuseConfiguration(ctx context.Context) error {
	if err := s.freezeConfiguration(ctx); err != nil {
		return err
	}
	if err := s.applyMovingPolicy(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.roll(ctx), s.applyPolicy(ctx, goodExpression), s.holdsFor(ctx, s.checkRevision)); err != nil {
		return err
	}
	if err := s.clients.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(ctx, freezeName, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return s.holdsFor(ctx, s.checkMoved)
}

// stopAll leaves the new replicas only the saved last good version of one ConfigMap to enforce.
func (s *site) stopAll(ctx context.Context) error {
	return s.excuse("every replica was down", func() error {
		var stopping errgroup.Group
		for _, replica := range s.replicas {
			stopping.Go(replica.Stop)
		}
		s.replicas = nil
		if err := stopping.Wait(); err != nil {
			return err
		}
		if err := s.applyPolicy(ctx, brokenExpression); err != nil {
			return fmt.Errorf("the ConfigMap check must fail open: %w", err)
		}
		return s.fill(ctx, 2)
	})
}

func (s *site) restartAPIServer(ctx context.Context) error {
	return s.excuse("kube-apiserver was down", func() error { return s.cluster.RestartAPIServer(ctx) })
}

// awaitRotation waits until each replica serves a certificate from another authority than it does now.
func (s *site) awaitRotation(ctx context.Context) error {
	var old []string
	for _, replica := range s.replicas {
		authority, err := servedAuthority(replica)
		if err != nil {
			return err
		}
		old = append(old, authority)
	}
	return expect.Eventually(ctx, func() error {
		for i, replica := range s.replicas {
			if authority, err := servedAuthority(replica); err != nil || authority == old[i] {
				return errors.Join(err, fmt.Errorf("%s still has a certificate from the old authority", replica.Address))
			}
		}
		return nil
	})
}

func servedAuthority(replica *replica) (string, error) {
	// It only looks at the certificate. connect is what verifies it.
	connection, err := tls.Dial("tcp", replica.Address, &tls.Config{InsecureSkipVerify: true})
	if err != nil {
		return "", err
	}
	defer connection.Close()
	return string(connection.ConnectionState().PeerCertificates[0].AuthorityKeyId), nil
}

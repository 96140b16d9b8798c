// chaos writes good and bad Pods through a real kube-apiserver, itself and by kube-controller-manager, while it does to
// two replicas of celgate what a cluster might. Everything is on loopback. Run it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
)

func main() {
	binary := flag.String("celgate", "bin/celgate", "the binary to run")
	requests := flag.Int64("requests", 250_000, "how many Pods must get a verdict, at least")
	timeout := flag.Duration("timeout", 90*time.Minute, "fail after this long")
	logPath := flag.String("log", filepath.Join("bin", "chaos.log"), "where the replicas log")
	flag.Parse()
	log.SetFlags(log.Ltime)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	err := run(ctx, *binary, *logPath, *requests)
	cancel()
	stop()
	if err != nil {
		log.Fatalf("FAILED (the replicas' log is %s)\n%v", *logPath, err)
	}
	log.Print("passed")
}

func run(ctx context.Context, binary, logPath string, requests int64) error {
	logFile, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer logFile.Close()
	s := &site{binary: binary, log: logFile}
	defer s.stop()
	if err := s.start(ctx); err != nil {
		return err
	}

	s.traffic = startTraffic(ctx, s.clients, s.service.Address())
	err = s.disrupt(ctx, requests)
	s.traffic.stop()
	return errors.Join(err, s.traffic.judge(s.outages), s.checkStored(ctx))
}

type step struct {
	name string
	do   func(context.Context) error
}

// disrupt spends half of the requests on replacing replicas. The other half goes to one pair, so that a leak can show.
func (s *site) disrupt(ctx context.Context, requests int64) error {
	change := step{"applying good and broken ConfigMaps", s.changePolicies}
	// An outage follows a rotation, so that no certificate ends while nobody could renew it.
	rotate, restart := step{"rotating the CA", s.awaitRotation}, step{"restarting kube-apiserver", s.restartAPIServer}
	if err := s.repeat(ctx, requests/2,
		change,
		step{"rolling the replicas", s.roll},
		step{"killing the leader", s.killLeader},
		step{"pausing the leader", s.pauseLeader},
		rotate,
		step{"stopping every replica, and breaking a ConfigMap meanwhile", s.stopAll},
		step{"cutting the leader off from kube-apiserver", s.partition},
		rotate,
		step{"refusing the webhook configuration", s.refuseConfiguration},
	); err != nil {
		return err
	}

	usage := watchUsage(ctx, s.replicas)
	err := s.repeat(ctx, requests/2, rotate, restart, change)
	return errors.Join(err, usage.judge())
}

// repeat takes the steps in rounds, until that many more Pods have had a verdict.
func (s *site) repeat(ctx context.Context, requests int64, steps ...step) error {
	for goal := s.traffic.verdicts() + requests; s.traffic.verdicts() < goal; {
		for _, next := range steps {
			log.Printf("%7d verdicts; %s", s.traffic.verdicts(), next.name)
			if err := next.do(ctx); err != nil {
				return fmt.Errorf("%s: %w", next.name, err)
			}
			if err := errors.Join(s.traffic.awaitVerdicts(ctx, 100), s.checkStored(ctx), s.rollWorkloads(ctx), s.checkLookupsAndAudit(ctx)); err != nil {
				return fmt.Errorf("after %s: %w", next.name, err)
			}
		}
	}
	return nil
}

// holdsFor waits for some checks to pass, and then wants them to go on passing, whichever replica is asked.
// The pause between the two is for the slower replica.
func (s *site) holdsFor(ctx context.Context, checks ...func(context.Context) error) error {
	for _, check := range checks {
		if err := expect.Eventually(ctx, func() error { return check(ctx) }); err != nil {
			return err
		}
	}
	time.Sleep(4 * time.Second)
	for range 50 {
		for _, check := range checks {
			if err := check(ctx); err != nil {
				return fmt.Errorf("a change that had gone live was not enforced: %w", err)
			}
		}
	}
	return nil
}

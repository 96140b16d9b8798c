package reload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/configcheck"
	"github.com/celgate/celgate/server/leader"
	"github.com/celgate/celgate/server/registration"
	"github.com/celgate/celgate/server/replica"
	"github.com/celgate/celgate/server/rounds"
)

// propagationTime is for kube-apiserver to see new rules. It gives no sign when it has.
const propagationTime = 100 * time.Millisecond

// Cluster keeps one replica's engine and certificate in step with the cluster.
//
// A replica publishes what it needs of the webhook configurations, both for what it serves and for what it will serve next.
// The leader writes configurations that meet the needs of all. Only then does the replica change over, and drop its old need.
type Cluster struct {
	Leader   *leader.Leader
	Settings engine.Settings
	// Offered has the newest certificate, and Served the one that kube-apiserver is known to trust.
	Offered, Served *certificate.Holder
	Live            *server.Live
	Registry        prometheus.Registerer
	Log             *zap.Logger

	loop       rounds.Loop
	mirror     *cluster.Mirror
	registered registration.Registered
	reporter   reporter
	journal    journal
	gauges     clusterGauges
	work       sync.WaitGroup

	inEffect *step // nil until the replica is ready
	trusted  struct {
		id   string
		from time.Time
	}
}

// step is a snapshot, and what must be registered before it goes into effect.
type step struct {
	cluster.Snapshot
	need registration.Need
}

// Start follows the cluster in the background until the context ends. The loop must end with it, and be triggered when Offered changes.
func (c *Cluster) Start(ctx context.Context, loop rounds.Loop) (err error) {
	clients, options := c.Leader.Clients, c.Leader.Options
	if c.mirror, err = cluster.Watch(ctx, clients, options.Namespace, c.Log, loop.Trigger); err != nil {
		return err
	}
	c.loop = loop
	c.registered = registration.Watch(ctx, clients, options.Name, loop.Trigger)
	c.reporter.lease, c.reporter.loop = c.Leader.Lease, rounds.New(ctx)
	c.journal, c.gauges = newJournal(c.Registry, c.Log), newClusterGauges(c.Registry)
	loop.Trigger()
	go loop.Run(ctx, c.reconcile, c.journal.failed)
	c.work.Go(func() { c.reporter.run(ctx, c.Log) })
	c.work.Go(func() { c.Leader.Run(ctx, c.Registry) })
	return nil
}

// Checks gives the admission path that checks policy ConfigMaps. Call it after Start.
func (c *Cluster) Checks() map[string]server.Check {
	return map[string]server.Check{registration.CheckPath: configcheck.New(c.mirror.Preview)}
}

// Wait returns once the context has ended and the replica has given up its Leases.
func (c *Cluster) Wait() {
	c.work.Wait()
}

func (c *Cluster) reconcile(ctx context.Context) error {
	needs, err := c.followCertificate()
	if err != nil {
		return err
	}
	snapshot, err := c.mirror.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := c.checkNothingIsDropped(snapshot); err != nil {
		c.report(snapshot, nil)
		return err
	}

	next := c.stepTo(snapshot)
	// A replica that is not ready yet has had no earlier certificate to bridge the time until its own is trusted.
	if c.registered.Meets(next.need) && (c.inEffect != nil || c.registered.Meets(needs[0])) {
		c.changeTo(next)
	}
	needs = append(needs, next.need)
	if c.inEffect != nil && c.inEffect.need.ID != next.need.ID {
		needs = append(needs, c.inEffect.need)
	}
	c.Leader.Views.Publish(leader.View{Needs: needs, ConfigMaps: snapshot.ConfigMaps, Copies: snapshot.Copies})
	c.report(snapshot, needs)
	return nil
}

// checkNothingIsDropped keeps a new replica unready when it can load no version of a ConfigMap that was once good.
func (c *Cluster) checkNothingIsDropped(snapshot cluster.Snapshot) error {
	var errs []error
	for _, m := range snapshot.ConfigMaps {
		if c.inEffect == nil && m.Good == nil && m.StoredErr != nil {
			errs = append(errs, fmt.Errorf("staying unready rather than drop the policies of ConfigMap %s; repair or delete it: %w", m.ConfigMap.Name, m.StoredErr))
		}
	}
	return errors.Join(errs...)
}

func (c *Cluster) stepTo(snapshot cluster.Snapshot) *step {
	if c.isInEffect(snapshot) {
		return &step{snapshot, c.inEffect.need}
	}
	return &step{snapshot, c.Leader.Options.PolicyNeed(registration.Demand{
		Set: snapshot.Set, Families: snapshot.Families, BrokenParams: snapshot.BrokenParams, Observe: c.Settings.Observe,
	})}
}

func (c *Cluster) isInEffect(snapshot cluster.Snapshot) bool {
	return c.inEffect != nil && c.inEffect.DecidesLike(snapshot)
}

func (c *Cluster) changeTo(next *step) {
	if !c.isInEffect(next.Snapshot) {
		if c.inEffect == nil || c.inEffect.need.ID != next.need.ID {
			time.Sleep(propagationTime)
		}
		world := next.World
		world.Settings = c.Settings
		decider := engine.New(next.Set, world)
		c.Live.Swap(decider)
		c.Leader.InEffect.Publish(leader.InEffect{Set: next.Set, Engine: decider})
		c.journal.loaded(next.Set)
		for _, fault := range next.ParamFaults {
			c.Log.Error("params are unavailable", zap.String("reason", fault))
		}
	}
	c.inEffect = next
	c.mirror.Commit(next.Snapshot)
}

// report describes the latest snapshot, whose ConfigMaps count as live only as far as they are in effect.
func (c *Cluster) report(snapshot cluster.Snapshot, needs []registration.Need) {
	report := replica.Report{Needs: registration.EncodeNeeds(needs), Off: c.registered.Off()}
	if c.inEffect != nil {
		report.PolicyHash = c.inEffect.Hash
	}
	configMaps := c.mirror.AsInEffect(snapshot)
	report.ConfigMaps = replica.Summarize(configMaps)
	c.gauges.set(configMaps, len(snapshot.ParamFaults), report.Off)
	c.reporter.report(report)
}

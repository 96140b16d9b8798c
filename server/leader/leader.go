// Package leader does the writing that one replica does for all: the webhook configurations, the last good versions,
// the certificate and Events.
package leader

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/registration"
	"github.com/celgate/celgate/server/replica"
	"github.com/celgate/celgate/server/rounds"
)

const writeTimeout = 15 * time.Second

// Task is further work for the leader. It is started for each term, and must return soon after the context ends.
// The channel has what is in effect at once and after each change, and closes with the term.
type Task func(term context.Context, inEffect <-chan InEffect)

// InEffect is the policies that answer requests.
type InEffect struct {
	Set    policies.Set
	Engine *engine.Engine
}

// View is what this replica knows and needs.
type View struct {
	Needs      []registration.Need
	ConfigMaps []cluster.PolicyMap
	Copies     []*corev1.ConfigMap
}

// Leader is one replica's candidacy.
type Leader struct {
	Clients cluster.Clients
	Options registration.Options
	Lease   replica.Lease
	// Secret is nil when the certificate is given.
	Secret *certificate.Secret
	Tasks  []Task
	Log    *zap.Logger

	Views    rounds.Feed[View]
	InEffect rounds.Feed[InEffect]

	registrar        registration.Registrar
	leading, probing atomic.Bool
}

// Run leads whenever it can, until the context ends. It stands only once there is a view,
// because a leader that did not know its own policies would register too little.
func (l *Leader) Run(ctx context.Context, registry prometheus.Registerer) {
	l.registrar.Options, l.registrar.Clients = l.Options, l.Clients
	factory := promauto.With(registry)
	gauge := func(name, help string, value func() bool) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if value() {
				return 1
			}
			return 0
		})
	}
	gauge("celgate_leader", "1 on the replica that leads.", l.leading.Load)
	gauge("celgate_webhooks_reached", "0 while the leader waits for a dry run to come through kube-apiserver.", func() bool { return !l.probing.Load() })
	failures := factory.NewCounter(prometheus.CounterOpts{Name: "celgate_registration_errors_total", Help: "The leader's failed rounds of writing."})

	waiting, stopWaiting := context.WithCancel(ctx)
	<-l.Views.Read(waiting)
	stopWaiting()
	l.campaign(ctx, func(term context.Context) {
		l.lead(term, func(err error) {
			failures.Inc()
			l.Log.Error("the leader could not write; trying again", zap.Error(err))
		})
	})
}

func (l *Leader) lead(term context.Context, failed func(error)) {
	l.leading.Store(true)
	defer l.leading.Store(false)
	var work sync.WaitGroup
	defer work.Wait()
	for _, task := range l.Tasks {
		work.Go(func() { task(term, l.InEffect.Read(term)) })
	}

	loop := rounds.New(term)
	var latest atomic.Pointer[View]
	work.Go(func() {
		for view := range l.Views.Read(term) {
			latest.Store(&view)
			loop.Trigger()
		}
	})
	work.Go(func() { l.probe(term, loop.Trigger) })

	// Each renewal of a Lease, this replica's included, starts a round, so nothing stays wrong for long.
	peers := watchPeers(term, l.Lease, l.Log, loop.Trigger)
	events := newAnnouncer(term, l.Clients, l.Options.Namespace)
	loop.Run(term, func(ctx context.Context) error {
		view := latest.Load()
		if view == nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		events.announce(view.ConfigMaps)
		return errors.Join(
			l.register(ctx, view, peers),
			storeLastGood(ctx, l.Clients.Core.ConfigMaps(l.Options.Namespace), view),
			l.renewCertificate(ctx, loop),
		)
	}, failed)
}

func (l *Leader) register(ctx context.Context, view *View, peers *peers) error {
	theirs, err := peers.needs(ctx)
	if err != nil {
		return err
	}
	return l.registrar.Register(ctx, slices.Concat(view.Needs, theirs)...)
}

func (l *Leader) renewCertificate(ctx context.Context, loop rounds.Loop) error {
	if l.Secret == nil {
		return nil
	}
	next, err := l.Secret.Renew(ctx)
	if err == nil {
		loop.TriggerAt(next)
	}
	return err
}

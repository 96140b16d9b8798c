// Package replica keeps one replica's policies and certificate in step with the cluster, and with the other replicas.
//
// There is one protocol: widen, swap, narrow. A replica publishes in its Lease specs of the webhook configurations,
// both for what it serves and for what it will serve next. The leader writes configurations that meet the specs of all.
// Only then does the replica swap, and drop its old spec. A ConfigMap that cannot go along is held back alone.
package replica

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/certificate"
	"github.com/celgate/celgate/server/internal/loop"
	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/status"
	"github.com/celgate/celgate/server/store"
)

// recheckEvery covers what only the clock changes, such as the end of a grace period.
const recheckEvery = 3 * time.Second

// Options are a replica's parts.
type Options struct {
	Clients      cluster.Clients
	Registration registration.Options
	Settings     engine.Settings
	// Name is the replica's own, and Config how it was started.
	Name   string
	Config status.Config
	// Secret is nil when the certificate comes from Files.
	Secret *certificate.Secret
	Files  certificate.Files
	// Served gets each certificate once kube-apiserver is known to trust it.
	Served *certificate.Holder
	// Tasks are the leader's background work.
	Tasks []Task

	Live     *Live
	Health   *Health
	Registry prometheus.Registerer
	Log      *zap.Logger
}

// Task runs while its replica leads, is ready and is not turned off. It must return soon after the context ends.
type Task func(ctx context.Context, on Cluster)

// Cluster is what a Task works with. Its clients send no write once the replica's term may have ended.
type Cluster struct {
	Writer cluster.Clients
	Cache  *cluster.Cache
	Mirror *cluster.Mirror
}

// Replica is one process of an installation.
type Replica struct {
	Options
	cache              *cluster.Cache
	mirror             *cluster.Mirror
	configMaps, copies *cluster.Objects[corev1.ConfigMap]
	leases             *cluster.Objects[coordinationv1.Lease]
	configurations     *registration.Watcher
	offered            certificate.Holder // It holds the newest certificate.
	gauges             gauges
	contact            contact
	running            sync.WaitGroup

	// rollout belongs to the goroutine that runs the loop, which shares its findings through state.
	loop    loop.Loop
	rollout rollout
	state   atomic.Pointer[state]
	// stateChanged is notified with each new state, and demandChanged whenever the configurations may need writing.
	stateChanged, specsChanged, copiesChanged loop.Signal
}

// state is the outcome of one round. It is immutable.
type state struct {
	latest   *store.Revision
	inEffect *step // It is nil until the replica is ready.
	trust    []registration.Spec
	// specs is nil until the replica knows what it will enforce.
	specs    []registration.Spec
	statuses []store.Status
	report   status.Report
}

// Start follows the cluster in the background until the context ends. It fails only if there is no certificate to serve.
func Start(ctx context.Context, options Options) (_ *Replica, err error) {
	r := &Replica{Options: options, cache: cluster.NewCache(options.Clients), loop: loop.New(ctx)}
	r.state.Store(&state{latest: store.Latest(nil), report: status.Report{Specs: registration.EncodeSpecs(nil)}})
	r.gauges = newGauges(r.Registry)
	r.contact.note()
	if err := r.loadCertificate(ctx); err != nil {
		return nil, err
	}
	r.watch(ctx)
	r.loop.Trigger()
	go r.loop.Run(ctx, r.reconcile, r.Live.Failed)
	r.running.Go(func() { r.keepLease(ctx) })
	r.running.Go(func() { r.campaign(ctx) })
	return r, nil
}

func (r *Replica) watch(ctx context.Context) {
	r.mirror = cluster.NewMirror(ctx, r.cache, r.Log, r.loop.Trigger)
	// A ready replica specs these only at its next round. A leader that stores thousands of copies would start one for each.
	untilReady := func(signal *loop.Signal) func() {
		return func() {
			signal.Notify()
			if r.state.Load().inEffect == nil {
				r.loop.Trigger()
			}
		}
	}
	home := r.Registration.Namespace
	configMaps, copies := store.Scopes(home)
	r.configMaps = cluster.Keep[corev1.ConfigMap](ctx, r.cache, configMaps, r.loop.Trigger)
	r.copies = cluster.Keep[corev1.ConfigMap](ctx, r.cache, copies, untilReady(&r.copiesChanged))
	leases := cluster.Scope{Resource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Namespace: home, Labels: status.Selector(r.Registration.Name)}
	r.leases = cluster.Keep[coordinationv1.Lease](ctx, r.cache, leases, untilReady(&r.specsChanged))
	r.configurations = r.Registration.Watch(ctx, r.cache, func() {
		r.loop.Trigger()
		r.specsChanged.Notify()
	})
	r.mirror.OnNamespace(ctx, func(name string) {
		if name == home {
			r.specsChanged.Notify()
		}
	})
}

// Wait returns once the context has ended and the replica has given up its Leases.
func (r *Replica) Wait() { r.running.Wait() }

func (r *Replica) reconcile(ctx context.Context) error {
	r.loop.TriggerAt(time.Now().Add(recheckEvery))
	registered := r.configurations.Registered()
	trust, err := r.followCertificate(registered)
	if err != nil {
		return err
	}
	obstacle, err := r.advance(ctx, registered, trust)
	r.publish(registered, trust, cmp.Or(err, obstacle))
	return err
}

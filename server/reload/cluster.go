package reload

import (
	"context"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/util/workqueue"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/server"
	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/registration"
)

const (
	// propagationTime is for kube-apiserver to see new rules. It gives no sign when it has.
	propagationTime = 100 * time.Millisecond
	registerTimeout = 15 * time.Second
)

// Cluster keeps the live engine and the webhook configurations in step with the policy ConfigMaps.
type Cluster struct {
	clients     cluster.Clients
	registrar   registration.Registrar
	certificate *certificate.Holder
	live        *server.Live
	log         *zap.Logger

	// queue has a single key, as every change leads to the same work.
	queue    workqueue.TypedRateLimitingInterface[struct{}]
	inEffect registration.Demand
}

// NewCluster does nothing until Start.
func NewCluster(clients cluster.Clients, options registration.Options, holder *certificate.Holder, live *server.Live, log *zap.Logger) *Cluster {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[struct{}](50*time.Millisecond, 5*time.Second)
	return &Cluster{
		clients:     clients,
		registrar:   registration.Registrar{Options: options, Client: clients.Admission},
		certificate: holder,
		live:        live,
		log:         log,
		queue:       workqueue.NewTypedRateLimitingQueue(retries),
	}
}

// Trigger asks for another round. It does not block.
func (c *Cluster) Trigger() {
	c.queue.Add(struct{}{})
}

// Start follows the cluster in the background until the context ends. A round that fails is tried again.
func (c *Cluster) Start(ctx context.Context) error {
	context.AfterFunc(ctx, c.queue.ShutDown)
	mirror, err := cluster.Watch(ctx, c.clients, c.registrar.Options.Namespace, c.log, c.Trigger)
	if err != nil {
		return err
	}
	c.Trigger()
	go c.work(ctx, mirror)
	return nil
}

func (c *Cluster) work(ctx context.Context, mirror *cluster.Mirror) {
	for {
		key, stopped := c.queue.Get()
		if stopped {
			return
		}
		if err := c.reconcile(ctx, mirror); err == nil {
			c.queue.Forget(key)
		} else if ctx.Err() == nil {
			c.log.Error("could not apply the cluster's policies; trying again", zap.Error(err))
			c.queue.AddRateLimited(key)
		}
		c.queue.Done(key)
	}
}

// reconcile widens the rules, swaps and then narrows, so that whichever engine is live gets all of its requests.
func (c *Cluster) reconcile(ctx context.Context, mirror *cluster.Mirror) error {
	snapshot, err := mirror.Snapshot(ctx)
	if err != nil {
		return err
	}
	next := registration.Demand{Set: snapshot.Set, Families: snapshot.Families, BrokenParams: snapshot.BrokenParams}

	widened, err := c.register(ctx, c.inEffect, next)
	if err != nil {
		return err
	}
	if widened {
		time.Sleep(propagationTime)
	}

	c.live.Swap(engine.New(snapshot.Set, snapshot.World))
	c.inEffect = next
	mirror.DropUnusedParams(snapshot)
	logLoaded(c.log, snapshot.Set)

	_, err = c.register(ctx, next)
	return err
}

func (c *Cluster) register(ctx context.Context, demands ...registration.Demand) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	return c.registrar.Register(ctx, c.certificate.CA(), demands...)
}

package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/status"
)

// These are shorter than Kubernetes' own: new rules wait for a leader, while losing an election costs nothing.
const (
	leaseDuration = 10 * time.Second
	renewDeadline = 6 * time.Second
	retryPeriod   = 2 * time.Second
)

// timedLock knows when its holder last renewed it. client-go tells a leader that was paused only some seconds
// after it wakes that its term is over, and by then another has been writing.
type timedLock struct {
	resourcelock.Interface
	renewed atomic.Pointer[time.Time]
}

func (l *timedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.timed(ctx, record, l.Interface.Create)
}

func (l *timedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.timed(ctx, record, l.Interface.Update)
}

func (l *timedLock) timed(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	start := time.Now()
	if record.HolderIdentity != l.Identity() { // It is being given up.
		l.renewed.Store(nil)
		return write(ctx, record)
	}
	err := write(ctx, record)
	if err == nil {
		l.renewed.Store(&start)
	}
	return err
}

// checkTerm fails a little before any other replica could have won the election.
func (l *timedLock) checkTerm() error {
	if renewed := l.renewed.Load(); renewed == nil || time.Since(*renewed) > renewDeadline+retryPeriod {
		return errors.New("this replica's term as leader may have ended")
	}
	return nil
}

// campaign leads for each term that this replica wins, and gives the Lease up when the context ends.
func (r *Replica) campaign(ctx context.Context) {
	lock := &timedLock{Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: r.Registration.Namespace, Name: status.LeaderLease(r.Registration.Name)},
		Client:     r.Clients.Coordination,
		LockConfig: resourcelock.ResourceLockConfig{Identity: r.Name},
	}}
	writer, err := r.Clients.WritingOnlyIf(lock.checkTerm)
	if err != nil {
		r.Log.Error("this replica cannot lead", zap.Error(err))
		return
	}
	l := &leader{Replica: r, writer: writer, registrar: registration.Registrar{Options: r.Registration, Clients: writer, Log: r.Log}}
	r.awaitSpecs(ctx)

	// client-go does not wait for one term's callback before it starts the next.
	var oneTerm sync.Mutex
	for ctx.Err() == nil {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) {
					oneTerm.Lock()
					defer oneTerm.Unlock()
					l.lead(term)
				},
				OnStoppedLeading: func() {},
			},
		})
	}
}

// awaitSpecs keeps a replica out of the election until it knows its own policies, since it would register too little.
func (r *Replica) awaitSpecs(ctx context.Context) {
	ctx, known := context.WithCancel(ctx)
	defer known()
	r.specsChanged.Each(ctx, func() {
		if r.state.Load().specs != nil {
			known()
		}
	})
}

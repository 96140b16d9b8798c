package leader

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/celgate/celgate/server/replica"
)

// These are shorter than Kubernetes' own: new rules wait for a leader, while losing an election costs nothing.
const (
	leaseDuration = 10 * time.Second
	renewDeadline = 6 * time.Second
	retryPeriod   = 2 * time.Second
)

// campaign calls lead for each term that this replica wins, and gives the Lease up when the context ends.
func (l *Leader) campaign(ctx context.Context, lead func(term context.Context)) {
	// client-go does not wait for one term's callback before it starts the next.
	var oneTerm sync.Mutex
	for ctx.Err() == nil {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: l.Options.Namespace, Name: replica.LeaderLease(l.Options.Name)},
				Client:     l.Clients.Coordination,
				LockConfig: resourcelock.ResourceLockConfig{Identity: l.Lease.Name},
			},
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) {
					oneTerm.Lock()
					defer oneTerm.Unlock()
					lead(term)
				},
				OnStoppedLeading: func() {},
			},
		})
	}
}

package leader

import (
	"context"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/registration"
	"github.com/celgate/celgate/server/replica"
)

// peers is the other replicas.
type peers struct {
	own    replica.Lease
	leases *cluster.Objects[*coordinationv1.Lease]
	log    *zap.Logger
	// firstSeen times each version of a Lease by this replica's clock and within this term,
	// so neither clock skew nor an outage of kube-apiserver makes a peer look dead.
	firstSeen map[*coordinationv1.Lease]time.Time
}

func watchPeers(term context.Context, own replica.Lease, log *zap.Logger, changed func()) *peers {
	only := cluster.Selection{Labels: replica.Selector(own.Installation)}
	return &peers{own: own, log: log, leases: cluster.WatchObjects[*coordinationv1.Lease](term, "replica leases", own.Client, only, changed)}
}

// needs gives what the peers ask for. It deletes the Leases of dead ones, which stop counting once that is seen.
func (p *peers) needs(ctx context.Context) (all []registration.Need, err error) {
	if err := p.leases.Await(ctx); err != nil {
		return nil, err
	}
	firstSeen := map[*coordinationv1.Lease]time.Time{}
	for _, lease := range p.leases.List() {
		if lease.Name == p.own.ObjectName() {
			continue
		}
		since, found := p.firstSeen[lease]
		if !found {
			since = time.Now()
		}
		firstSeen[lease] = since
		if time.Since(since) > replica.Lifetime {
			if err := p.own.Client.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion)); err != nil {
				p.log.Warn("could not delete the Lease of a dead replica", zap.String("lease", lease.Name), zap.Error(err))
			}
		}
		needs, err := registration.DecodeNeeds(replica.NeedsIn(lease))
		if err != nil {
			p.log.Warn("ignoring a Lease whose needs cannot be read", zap.String("lease", lease.Name), zap.Error(err))
			continue
		}
		all = append(all, needs...)
	}
	p.firstSeen = firstSeen
	return all, nil
}

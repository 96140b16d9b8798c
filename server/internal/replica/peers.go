package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/status"
	"github.com/celgate/celgate/server/store"
)

// silences times each version of a Lease by this replica's clock, so that clock skew makes no peer look dead.
type silences map[string]time.Time

// observe reports for each Lease whether it has stood still for a whole lifetime.
func (s *silences) observe(leases []*coordinationv1.Lease) (dead []bool) {
	seen := silences{}
	for _, lease := range leases {
		key := lease.Name + " " + lease.ResourceVersion
		since, known := (*s)[key]
		if !known {
			since = time.Now()
		}
		seen[key], dead = since, append(dead, time.Since(since) > status.Lifetime)
	}
	*s = seen
	return dead
}

// mayStartWith keeps a new replica unready while it lacks params that a peer has. It would give other answers, and a rollout would spread that.
func (r *Replica) mayStartWith(first *step) error {
	if len(first.view.Waiting) > 0 {
		return errParamsNotListed
	}
	lacking := slices.DeleteFunc(first.revision.Statuses(first.revision, nil, first.view.Faults), func(s store.Status) bool { return s.Unreadable == 0 })
	if state := r.leases.State(); len(lacking) > 0 && !state.Synced && state.Err == nil {
		return errors.New("the other replicas' Leases are being listed")
	}
	leases := r.leases.List()
	for i, dead := range r.rollout.peers.observe(leases) {
		peer, err := status.ReadLease(leases[i])
		if dead || err != nil || peer.Name == r.Name || peer.PolicyHash == "" {
			continue
		}
		for _, own := range lacking {
			if theirs, seen := peer.About(own.ConfigMap.ConfigMap, own.Hash, false); seen && theirs.State == own.State && lacksFewer(theirs, own) {
				fault := own.Problems[slices.IndexFunc(own.Problems, isUnavailable)]
				return fmt.Errorf("staying unready, since %s has params that this replica lacks: %s", peer.Name, fault.Message)
			}
		}
	}
	return nil
}

func isUnavailable(p store.Problem) bool { return p.Reason == store.ReasonParamsUnavailable }

// lacksFewer is false for a peer that reports the problem with no count.
func lacksFewer(theirs status.ConfigMap, own store.Status) bool {
	return theirs.Unreadable < own.Unreadable && (theirs.Unreadable > 0 || !slices.ContainsFunc(theirs.Problems, isUnavailable))
}

// allSpecs gives what all replicas need, and whether kube-apiserver has reached any. It asks the server and not a watch,
// which may be behind after a pause. It deletes the Leases of dead peers, which count until that has succeeded.
func (l *leader) allSpecs(ctx context.Context) (specs []registration.Spec, reached bool, err error) {
	client, own := l.writer.Coordination.Leases(l.Registration.Namespace), l.lease().ObjectName()
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: status.Selector(l.Registration.Name)})
	if err != nil {
		return nil, false, err
	}
	var leases []*coordinationv1.Lease
	for i := range list.Items {
		if list.Items[i].Name != own {
			leases = append(leases, &list.Items[i])
		}
	}
	specs, reached = slices.Clone(l.state.Load().specs), l.contact.reached.Load()
	if specs == nil {
		return nil, false, errors.New("the leader does not know its own policies")
	}
	for i, dead := range l.peers.observe(leases) {
		lease := leases[i]
		if dead && client.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion)) == nil {
			continue
		}
		peer, _ := status.ReadLease(lease) // Its specs are there even if its report cannot be read.
		theirs, err := registration.DecodeSpecs(peer.Specs)
		if err != nil {
			l.Log.Warn("ignoring a Lease whose needs cannot be read", zap.String("lease", lease.Name), zap.Error(err))
		}
		specs, reached = append(specs, theirs...), reached || peer.ReachedAt == l.Registration.Host()
	}
	return specs, reached, nil
}

package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/celgate/celgate/server/internal/loop"
	"github.com/celgate/celgate/server/status"
)

const (
	leaseTimeout = 4 * time.Second
	// cutOffAfter leaves readiness probes time to fail before the replica's Lease runs out and its rules may be narrowed.
	cutOffAfter = status.Lifetime - 10*time.Second
)

// contact is what is known of the ways between the replica and kube-apiserver.
type contact struct {
	// last is when the replica last knew that it had missed no change.
	last atomic.Pointer[time.Time]
	// called says that kube-apiserver has called since its last answer, and reached that it ever has.
	called, reached atomic.Bool
	probeErr        atomic.Pointer[error]
}

func (c *contact) note() { c.last.Store(new(time.Now())) }

func (c *contact) whyNotReached() error {
	const text = "kube-apiserver has not been seen to reach celgate, so every entry fails open"
	if err := c.probeErr.Load(); err != nil {
		return fmt.Errorf(text+": %w", *err)
	}
	return errors.New(text)
}

// NoteCall is told of each review. One from kube-apiserver, at the registered address, shows that entries may fail closed.
func (r *Replica) NoteCall(request *http.Request) {
	if r.contact.called.Load() || request.UserAgent() != "kube-apiserver-admission" || request.Host != r.Registration.Host() {
		return
	}
	r.contact.called.Store(true)
	r.noteReached()
}

func (r *Replica) noteReached() {
	if !r.contact.reached.Swap(true) {
		r.stateChanged.Notify()
		r.specsChanged.Notify()
	}
}

// IsCutOff reports whether the replica may have missed changes for so long that it should get no more requests.
func (r *Replica) IsCutOff() bool { return time.Since(*r.contact.last.Load()) > cutOffAfter }

func (r *Replica) lease() status.Lease {
	return status.Lease{Client: r.Clients.Coordination.Leases(r.Registration.Namespace), Installation: r.Registration.Name, Name: r.Name, Config: r.Config}
}

// keepLease keeps the replica's Lease renewed and true, without holding up a reload. It removes it when the context ends.
func (r *Replica) keepLease(ctx context.Context) {
	renewals := loop.New(ctx)
	r.stateChanged.Listen(ctx, renewals)
	r.Health.changed.Listen(ctx, renewals)
	var written status.Report
	var due time.Time
	renewals.Run(ctx, func(ctx context.Context) error {
		report := r.state.Load().report
		report.Problems = r.Health.Problems(TurnedOff, PoliciesNotLive, ParamsLacking, LeaseNotWritten, CutOff)
		if r.contact.reached.Load() {
			report.ReachedAt = r.Registration.Host()
		}
		if time.Now().After(due) || !reflect.DeepEqual(report, written) {
			written, due = report, time.Now().Add(status.RenewEvery)
			if !r.renew(ctx, report) {
				due = time.Now().Add(time.Second)
			}
		}
		renewals.TriggerAt(due.Add(time.Millisecond))
		return nil
	}, nil)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
	defer cancel()
	if err := r.lease().Delete(ctx); err != nil {
		r.Log.Error("could not delete this replica's Lease", zap.Error(err))
	}
}

// renew also finds out whether the replica is in touch with the cluster. It reports whether all went well.
func (r *Replica) renew(ctx context.Context, report status.Report) bool {
	writing, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	err := r.lease().Write(writing, report)
	if ctx.Err() != nil {
		return true
	}
	silence := cmp.Or(unanswered(err), unanswered(r.configMaps.State().Err))
	switch {
	case silence == nil:
		r.contact.called.Store(false)
		r.contact.note()
	case (err == nil || utilnet.IsConnectionRefused(err)) && utilnet.IsConnectionRefused(silence) && !r.contact.called.Load():
		// kube-apiserver is down, so nothing changes. Replicas that turned unready would refuse writes once it is back.
		r.contact.note()
	}
	if silence != nil {
		silence = fmt.Errorf("cannot reach kube-apiserver, so its policies may be out of date: %w", silence)
	}
	r.Health.Set(CutOff, silence)
	r.Health.Set(LeaseNotWritten, when(silence == nil, err))
	return err == nil && silence == nil
}

// unanswered passes on an error unless it is kube-apiserver's own answer to a client that it knows.
// A refusal is the same for every replica, so turning unready over it would only lock the cluster out.
func unanswered(err error) error {
	var answer *apierrors.StatusError
	if errors.As(err, &answer) && !apierrors.IsUnauthorized(err) && !apierrors.IsUnexpectedServerError(err) {
		return nil
	}
	return err
}

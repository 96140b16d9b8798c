package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/store"
)

const (
	// patience is how long a change waits for new params and rules as a whole. After it, only the ConfigMaps that need them do.
	patience = 2 * time.Second
	// propagationTime is for kube-apiserver to see new rules. It gives no sign when it has.
	propagationTime = 100 * time.Millisecond
)

// rollout is how far a replica has come toward the latest ConfigMaps.
type rollout struct {
	store store.Store
	// latest has each ConfigMap's newest good version. stored is what the copies hold, and is kept only until the replica is ready.
	latest, stored *store.Revision
	// next is what the replica asks the leader to register. Either may be nil.
	inEffect, next *step
	// recent are the steps of the last round, which the next can mostly reuse.
	recent       []*step
	waitingSince time.Time
	refusals     refusals
	trusted      trustedSince
	peers        silences
	announced    announcements
	covered      coverageCheck
}

// advance swaps in as much of the latest ConfigMaps as may go live. obstacle says what keeps back all of them.
func (r *Replica) advance(ctx context.Context, registered registration.Registered, trust []registration.Spec) (obstacle, err error) {
	o := &r.rollout
	if obstacle := cmp.Or(r.awaitSync(), r.load()); obstacle != nil {
		return obstacle, nil
	}
	earlier := o.stored
	if o.inEffect != nil {
		earlier = o.inEffect.revision
	}
	if err := r.mirror.Prepare(ctx, o.latest.Set, earlier.Set); err != nil {
		return nil, err
	}
	steps := &stepper{Replica: r, known: o.recent}
	defer func() { o.recent = steps.made }()

	next := steps.to(o.latest)
	if waiting := next.view.Waiting; len(waiting) > 0 {
		// With no earlier version in effect to serve meanwhile, it waits for them all.
		if o.inEffect == nil || r.isPatient() {
			return errParamsNotListed, nil
		}
		next = steps.to(next.revision.HoldBack(waiting, earlier))
	}
	if refused := r.findRefusals(ctx, next, earlier, registered, trust); len(refused) > 0 {
		next = steps.to(next.revision.HoldBack(keys(refused), earlier))
		next = next.without(keys(refused), registered.Coverage(), r.Registration)
	}
	o.next = next

	// A replica that is not ready has had no earlier certificate to bridge the time until its own is trusted.
	if o.inEffect == nil && !registered.Meets(trust[0]) {
		return notRegistered(registered), nil
	}
	if !registered.Meets(next.spec) {
		if r.isPatient() {
			return notRegistered(registered), nil
		}
		next = steps.to(next.revision.HoldBack(next.uncovered(registered.Coverage()), earlier))
		next = next.without(keys(o.refusals.byPolicy), registered.Coverage(), r.Registration)
	}
	if o.inEffect == nil {
		if obstacle := r.mayStartWith(next); obstacle != nil {
			return obstacle, nil
		}
	}
	r.swap(next)
	return nil, nil
}

var errParamsNotListed = errors.New("the objects that policies read are being listed")

func notRegistered(registered registration.Registered) error {
	if other := registered.OtherNamespace(); other != "" {
		return fmt.Errorf("the webhook configurations belong to the installation in the namespace %s", other)
	}
	return errors.New("the leader has not written the webhook configurations yet")
}

// awaitSync names a watch without which the replica cannot know its policies.
func (r *Replica) awaitSync() error {
	namespaces, _ := r.mirror.Watches()
	for _, w := range append([]*cluster.Watch{r.configMaps.Watch, r.copies.Watch, namespaces}, r.configurations.Watches()...) {
		if !w.State().Synced {
			return cmp.Or(w.Fault(0), fmt.Errorf("%s are being listed", w.Scope))
		}
	}
	return nil
}

// load compiles what has changed. It keeps a new replica unready when that can load no version of a ConfigMap that was once good.
func (r *Replica) load() error {
	o := &r.rollout
	all := o.store.Update(r.configMaps.List(), r.copies.List())
	if o.latest == nil || !slices.Equal(all, o.latest.ConfigMaps) {
		o.latest, o.stored = store.Latest(all), nil
	}
	if o.inEffect != nil {
		return nil
	}
	if o.stored == nil {
		o.stored = store.Stored(all)
	}
	for _, m := range all {
		if m.Good == nil && m.CopyErr != nil {
			o.next = nil
			return fmt.Errorf("staying unready rather than drop the policies of ConfigMap %s; repair or delete it: %w", m.Name, m.CopyErr)
		}
	}
	return nil
}

// isPatient reports whether a change may still wait as a whole. If so, a round follows when that ends.
func (r *Replica) isPatient() bool {
	o := &r.rollout
	if o.waitingSince.IsZero() {
		o.waitingSince = time.Now()
	}
	end := o.waitingSince.Add(patience)
	if time.Now().After(end) {
		return false
	}
	r.loop.TriggerAt(end.Add(time.Millisecond))
	return true
}

func (r *Replica) swap(next *step) {
	o := &r.rollout
	if o.inEffect == nil || !o.inEffect.decidesLike(next.revision, next.view) {
		if o.inEffect == nil || o.inEffect.spec.ID != next.spec.ID {
			time.Sleep(propagationTime)
		}
		r.Live.Swap(next.revision.Set, next.view.World(), r.Settings)
	}
	o.inEffect, o.stored, o.waitingSince = next, nil, time.Time{}
	r.mirror.Retain(next.view)
}

func keys[V any](byPolicy map[policies.ID]V) map[policies.ID]bool {
	set := make(map[policies.ID]bool, len(byPolicy))
	for id := range byPolicy {
		set[id] = true
	}
	return set
}

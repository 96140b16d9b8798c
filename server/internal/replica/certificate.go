package replica

import (
	"context"
	"time"

	"github.com/celgate/celgate/server/internal/registration"
)

// trustTime is for every kube-apiserver to see a new authority. It is generous, since nothing waits for it.
const trustTime = 2 * time.Second

// trustedSince is when the spec with some ID was first seen to be met.
type trustedSince struct {
	id   string
	time time.Time
}

func (r *Replica) loadCertificate(ctx context.Context) (err error) {
	changed := func() {
		r.loop.Trigger()
		r.specsChanged.Notify()
	}
	if r.Secret == nil {
		err = r.Files.Follow(ctx, &r.offered, r.Log, changed)
	} else {
		err = r.Secret.Follow(ctx, r.cache, &r.offered, changed)
	}
	if err != nil {
		return err
	}
	return r.Served.Set(r.offered.Bundle())
}

// followCertificate serves the offered certificate once kube-apiserver trusts it. It gives what the served one needs,
// and then the offered one if that is another.
func (r *Replica) followCertificate(registered registration.Registered) ([]registration.Spec, error) {
	served, offered := r.Served.Bundle(), r.offered.Bundle()
	spec := r.Registration.TrustSpec(offered.CA, offered.Chain)
	if served.Equal(offered) {
		return []registration.Spec{spec}, nil
	}
	if old := r.Registration.TrustSpec(served.CA, served.Chain); old.ID != spec.ID && !r.isTrusted(spec, registered) {
		return []registration.Spec{old, spec}, nil
	}
	r.Log.Info("serving a new certificate")
	return []registration.Spec{spec}, r.Served.Set(offered)
}

// isTrusted reports whether a spec has been met for trustTime. If not, a later round is on its way.
func (r *Replica) isTrusted(spec registration.Spec, registered registration.Registered) bool {
	trusted := &r.rollout.trusted
	if !registered.Meets(spec) {
		*trusted = trustedSince{}
		return false
	}
	if trusted.id != spec.ID {
		*trusted = trustedSince{spec.ID, time.Now()}
	}
	r.loop.TriggerAt(trusted.time.Add(trustTime))
	return time.Since(trusted.time) >= trustTime
}

package replica

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/internal/registration"
	"github.com/celgate/celgate/server/store"
)

// A cluster may refuse some webhook configurations, such as those with wildcard rules. One such spec would keep the leader
// from writing for any other. So a replica tries each new spec in a dry run, and publishes none that is refused.

const (
	tryTimeout = 10 * time.Second
	// refusalLifetime is how soon a refusal that has ended is noticed.
	refusalLifetime = 20 * time.Second
)

// refusals is the server's reason for each policy of one revision that cannot be registered.
type refusals struct {
	byPolicy     map[policies.ID]error
	revisionHash string
	until        time.Time
}

func (r *Replica) findRefusals(ctx context.Context, next *step, earlier *store.Revision, registered registration.Registered, trust []registration.Spec) map[policies.ID]error {
	known := &r.rollout.refusals
	switch {
	case registered.Meets(next.spec) || registered.OtherNamespace() != "":
		*known = refusals{}
	case known.revisionHash != next.revision.Hash || time.Now().After(known.until):
		suspects := next.revision.Changed(earlier)
		maps.Copy(suspects, next.uncovered(registered.Coverage()))
		maps.DeleteFunc(suspects, func(id policies.ID, _ bool) bool { return len(next.routes[id].Routes) == 0 })
		specs := slices.Clone(trust)
		if inEffect := r.rollout.inEffect; inEffect != nil {
			specs = append(specs, inEffect.spec)
		}
		refused, err := blame(suspects, func(omitted map[policies.ID]bool) error {
			return r.try(ctx, append(specs, r.Registration.PolicySpec(next.routesWithout(omitted)))...)
		})
		if err == nil {
			*known = refusals{refused, next.revision.Hash, time.Now().Add(refusalLifetime)}
		}
	}
	return known.byPolicy
}

func (r *Replica) try(ctx context.Context, specs ...registration.Spec) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	return r.Registration.Try(ctx, r.Clients, specs...)
}

// blame finds by halving which suspects must be left out. It blames none if the server refuses the rest too,
// since the leader then reports that it cannot write. An error means that the server gave no answer.
func blame(suspects map[policies.ID]bool, tryWithout func(map[policies.ID]bool) error) (refused map[policies.ID]error, err error) {
	if err := tryWithout(nil); !registration.IsRefusal(err) {
		return nil, err
	}
	omitted := maps.Clone(suspects)
	if err := tryWithout(omitted); registration.IsRefusal(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	refused = map[policies.ID]error{}
	var admit func(group []policies.ID) error
	admit = func(group []policies.ID) error {
		for _, id := range group {
			delete(omitted, id)
		}
		err := tryWithout(omitted)
		if !registration.IsRefusal(err) {
			return err
		}
		for _, id := range group {
			omitted[id] = true
		}
		if len(group) > 1 {
			return cmp.Or(admit(group[:len(group)/2]), admit(group[len(group)/2:]))
		}
		for _, id := range group {
			refused[id] = err
		}
		return nil
	}
	// Every replica must come to the same answer, also where either of two policies could be blamed.
	return refused, admit(slices.SortedFunc(maps.Keys(suspects), policies.ID.Compare))
}

// Preview says what would happen if a ConfigMap with these policies were stored. An error is the server's reason for
// refusing to register them. Any goroutine may call it.
func (r *Replica) Preview(ctx context.Context, cm *corev1.ConfigMap, own policies.Set) (warnings []string, refusal error) {
	now := r.state.Load()
	next, warnings := now.latest.Preview(cm, own)
	changed := next.Changed(now.latest)
	affected := next.Set.Only(func(p *policies.Joined) bool { return changed[p.ID()] }).Policies
	warnings = append(warnings, r.mirror.Advise(ctx, affected)...)
	if now.inEffect == nil {
		return warnings, nil
	}
	var added []registration.Routes
	for _, policy := range affected {
		routes := registration.RoutesOf(policy, registration.Conditions{Versions: now.inEffect.view.World().Versions, Observe: r.Settings.Observe})
		if !reflect.DeepEqual(routes, now.inEffect.routes[policy.ID()].Routes) {
			added = append(added, routes)
		}
	}
	if added == nil {
		return warnings, nil
	}
	spec := r.Registration.PolicySpec(registration.Join(append(added, now.inEffect.routesWithout(nil))...))
	if spec.ID == now.inEffect.spec.ID {
		return warnings, nil
	}
	refusal = r.try(ctx, append(slices.Clone(now.trust), spec)...)
	if !registration.IsRefusal(refusal) || r.try(ctx, append(slices.Clone(now.trust), now.inEffect.spec)...) != nil {
		return warnings, nil //nolint:nilerr // What is in effect is refused too, so the fault is not this ConfigMap's.
	}
	return warnings, refusal
}

// Version is that of the cluster.
func (r *Replica) Version() policies.Version { return r.mirror.Version() }

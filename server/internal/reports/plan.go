package reports

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/audit"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/server/cluster"
	"github.com/celgate/celgate/server/internal/replica"
)

// plan is what the trackers were made for.
type plan struct {
	inEffect *replica.InEffect
	// until is when an exception expires, or when discovery is worth another try. The zero time is never.
	until time.Time
	// apis are the APIs of policy reports that the cluster serves, the newer one first.
	apis []audit.ReportAPI
	// skipped has the reason for each resource or API group that could not be tracked.
	skipped map[string]error
	sets    []*engine.Changes
}

// basis is all that the verdicts on a resource's objects follow from, beside what is in the sets.
type basis struct {
	policies []*policies.Joined
	sets     []*engine.Changes // One that cannot be read is nil.
	expired  int
}

func (b basis) equal(other basis) bool {
	return slices.EqualFunc(b.policies, other.policies, (*policies.Joined).IsLike) && slices.Equal(b.sets, other.sets) && b.expired == other.expired
}

func basisOf(l *audit.Listing, world engine.World, now time.Time) basis {
	b := basis{policies: slices.Concat(l.Policies, l.Mutations)}
	for _, p := range b.policies {
		for _, binding := range p.Bindings {
			if p.ParamKind == nil || binding.ParamRef == nil {
				continue
			}
			b.sets = append(b.sets, nil)
			if set, err := world.Params.Params(*p.ParamKind, binding.ParamRef); err == nil {
				b.sets[len(b.sets)-1] = &set.Changes
			}
		}
		for _, lookup := range p.Lookups {
			b.sets = append(b.sets, nil)
			if set, err := world.Lookups.Lookup(lookup); err == nil {
				b.sets[len(b.sets)-1] = &set.Changes
			}
		}
		for _, e := range p.Exceptions {
			if e.Expired(now) {
				b.expired++
			}
		}
	}
	return b
}

// retryAfter is the wait before discovery is read again for what did not answer.
const retryAfter = 30 * time.Second

// follow has the trackers judge by the policies in effect.
func (a *auditor) follow(ctx context.Context, current *replica.InEffect) error {
	now := time.Now()
	if current.Engine == nil || current == a.plan.inEffect && (a.plan.until.IsZero() || now.Before(a.plan.until)) {
		return nil
	}
	next, listings, err := a.newPlan(ctx, current, now)
	if err != nil {
		return fmt.Errorf("cannot tell what to audit: %w", err)
	}
	bases := map[schema.GroupVersionKind]basis{}
	for _, l := range listings {
		bases[l.Kind] = basisOf(l, current.World, now)
		next.sets = append(next.sets, bases[l.Kind].sets...)
	}
	a.listen(next.sets)
	a.plan = next

	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.ledger.Describe(current.Set)
	for _, namespace := range a.ledger.Namespaces() { // A severity may have changed, or the API of the reports.
		a.unpublished[namespace] = true
	}
	for kind, t := range a.trackers {
		if _, wanted := bases[kind]; !wanted {
			t.Stop()
			a.ledger.DeleteKind(kind)
			delete(a.trackers, kind)
		}
	}
	for _, l := range listings {
		t := a.trackers[l.Kind]
		if t == nil {
			a.track(ctx, l, bases[l.Kind])
			continue
		}
		if !t.basis.equal(bases[l.Kind]) {
			t.stale++
		}
		t.listing, t.basis = l, bases[l.Kind]
	}
	return nil
}

func (a *auditor) newPlan(ctx context.Context, current *replica.InEffect, now time.Time) (plan, []*audit.Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, retryAfter)
	defer cancel()
	next := plan{inEffect: current, skipped: map[string]error{}}
	run := audit.New(simulate.Request{Operation: string(v1.Create), User: authenticationv1.UserInfo{Username: simulate.DefaultUser}}, nil)
	// Generators report for themselves.
	set := current.Set.Only(func(p *policies.Joined) bool { return p.Phase != policies.Generating })
	listings, err := run.Listings(ctx, &cluster.Reader{Clients: a.Cache.Clients}, audit.Admission{Set: set, World: current.World, Settings: current.Settings})
	for group, reason := range run.Summary.NotListed {
		next.skipped[group], next.until = errors.New(reason), now.Add(retryAfter)
	}
	listings = slices.DeleteFunc(listings, func(l *audit.Listing) bool {
		if isPassedOver(l) {
			return true
		}
		err := l.Check(ctx)
		if err != nil && isNamed(l) {
			next.skipped[l.Resource.GroupResource().String()], next.until = err, now.Add(retryAfter)
		}
		return err != nil
	})
	for _, e := range set.Exceptions {
		if e.Expires.After(now) && (next.until.IsZero() || e.Expires.Before(next.until)) {
			next.until = e.Expires
		}
	}
	for _, api := range audit.ReportAPIs {
		if a.Mirror.Serves(api.ResourceFor("any")) {
			next.apis = append(next.apis, api)
		}
	}
	return next, listings, err
}

// isNamed tells a resource that a policy names, or whose Pod templates it judges, from one that only a wildcard reaches.
func isNamed(l *audit.Listing) bool {
	return slices.ContainsFunc(l.Policies, func(p *policies.Joined) bool {
		return kinds.WorkloadAt(l.Resource, p.Workloads) != nil || slices.ContainsFunc(p.Match.ResourceRules, func(rule v1.NamedRuleWithOperations) bool {
			return slices.Contains(rule.Resources, l.Resource.Resource)
		})
	})
}

// isPassedOver keeps a wildcard from reading Secrets, or what changes all the time. Reports are never audited, as each would change the next.
func isPassedOver(l *audit.Listing) bool {
	isReport := slices.ContainsFunc(audit.ReportAPIs, func(api audit.ReportAPI) bool { return api.Group == l.Resource.Group })
	return isReport || !isNamed(l) && slices.Contains([]string{"secrets", "events", "leases"}, l.Resource.Resource)
}

// listen hears of the changes in some sets, and no longer of those in the last plan's others.
func (a *auditor) listen(sets []*engine.Changes) {
	wanted := map[*engine.Changes]bool{nil: true}
	for _, set := range sets {
		if !wanted[set] {
			wanted[set] = true
			set.OnChange(a.changes.noteDependency)
		}
	}
	for _, set := range a.plan.sets {
		if !wanted[set] {
			set.OnChange(nil)
		}
	}
}

func (a *auditor) stop() { a.listen(nil) }

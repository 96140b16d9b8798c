package engine

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
)

// loadTrial gives the mutating policies that only observe, and with them those that may run again after another's change.
func (e *Engine) loadTrial() {
	observes := func(p *policies.Joined) bool { return e.world.Settings.Observe || p.Observe() }
	if slices.ContainsFunc(e.mutating.policies, observes) {
		e.trial.selectFrom(&e.mutating, func(p *policies.Joined) bool {
			return observes(p) || p.ReinvocationPolicy == admissionregistrationv1.IfNeededReinvocationPolicy
		})
		e.trial.isTrial = true
	}
}

// validate runs some validating policies. Observing is a trial, and must report what would really happen.
// So where an observing policy would have changed the object, only the denials are about the object as it is,
// and all other failures are about the object as it would have been.
func (e *Engine) validate(r *evaluation, p *phase, route Route) error {
	if err := r.validate(); err != nil || !e.trial.isTrial || len(r.plan.bindings) == 0 || r.object == nil {
		return err
	}
	unchanged := r.withObject(r.object)
	defer unchanged.Release()
	mutated, err := e.decide(r.ctx, &e.trial, unchanged, route, (*evaluation).mutate)
	if err != nil || mutated.Object == nil || !slices.ContainsFunc(mutated.Changes, func(c Change) bool { return c.Observed }) {
		return err
	}
	changed := r.withObject(mutated.Object)
	defer changed.Release()
	wouldBe, err := e.decide(r.ctx, p, changed, route, (*evaluation).validate)
	if err != nil {
		return err
	}
	r.failures = slices.DeleteFunc(r.failures, func(f Failure) bool { return !f.Deny })
	denials := r.failures
	for _, f := range wouldBe.Failures {
		if !slices.ContainsFunc(denials, func(d Failure) bool { return d.Policy == f.Policy && d.Binding == f.Binding && d.Index == f.Index }) {
			f.Deny, f.Observed = false, f.Observed || f.Deny
			r.failures = append(r.failures, f)
		}
	}
	return nil
}

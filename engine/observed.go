package engine

import (
	"context"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
)

// loadTrial gives the mutating policies that only observe, and with them those that may run again after another's change.
func (e *Engine) loadTrial() {
	observes := func(p *policies.Joined) bool { return e.observes(p.Policy) }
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
func (e *Engine) validate(ctx context.Context, p *phase, request *Request, route Route, d *Decision) error {
	var judged *values.Map // It stays nil when no policy can match, or there is no object.
	err := e.evaluate(ctx, p, request, route, d, func(r *evaluation) error {
		judged = r.object
		return validate(r)
	})
	if err != nil || !e.trial.isTrial || judged == nil {
		return err
	}
	unchanged := request.withObject(judged)
	defer unchanged.Release()
	mutated, err := e.mutate(ctx, &e.trial, unchanged, route)
	if err != nil || mutated.Object == nil || !slices.ContainsFunc(mutated.Changes, func(c Change) bool { return c.Observed }) {
		return err
	}
	changed := request.withObject(mutated.Object)
	defer changed.Release()
	wouldBe, err := e.decide(ctx, p, changed, route, func(d *Decision) error { return e.evaluate(ctx, p, changed, route, d, validate) })
	if err != nil {
		return err
	}
	d.Failures = slices.DeleteFunc(d.Failures, func(f Failure) bool { return !denies(f) })
	denials := d.Failures
	for _, f := range wouldBe.Failures {
		if !slices.ContainsFunc(denials, func(denial Failure) bool {
			return denial.Policy == f.Policy && denial.Binding == f.Binding && denial.Index == f.Index
		}) {
			f.Effect = min(f.Effect, WouldDeny)
			d.Failures = append(d.Failures, f)
		}
	}
	return nil
}

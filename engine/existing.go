package engine

import (
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admission/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// allowExisting lets an update through the validations that its old object fails too. It asks as if the update
// had changed nothing, so a rule about changes, which that passes, stays in force.
func (r *evaluation) allowExisting(b *plannedBinding, failures []Failure) error {
	if r.request.Operation != string(admissionv1.Update) || r.oldObject == nil || !b.policy.AllowExistingViolations() {
		return nil
	}
	updated := r.object
	r.object = r.oldObject
	r.frame.Forget()
	defer func() {
		r.object = updated
		r.frame.Forget()
	}()
	// An old object that the policy passed over did not break it.
	for _, m := range []*matcher{&b.policy.matcher, &b.matcher} {
		if matched, err := r.match(m); matched == nil || err != nil {
			return nil //nolint:nilerr // an error that matching reports is no proof of a violation
		}
	}
	c, err := r.evaluateConditions(b.policy.Conditions, b.policy.conditions)
	if err != nil || !c.hold() {
		return err
	}
	outcome, err := r.frame.Run(celconfig.RuntimeCELCostBudget, b.policy.validations)
	for i := range failures {
		if f := &failures[i]; outcome.Finished == 1 && outcome.Values[f.Index] != types.True {
			f.letThrough()
		}
	}
	return err
}

func (f *Failure) letThrough() { f.Deny, f.Observed, f.Existing = false, false, true }

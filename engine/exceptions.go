package engine

import (
	"slices"

	"github.com/celgate/celgate/policies"
)

// ExceptionUse says that an exception hid a policy's failures, or kept the policy from mutating or generating.
type ExceptionUse struct {
	Exception string
	Policy    string
	Binding   string
	Reason    string
	// Hidden is filled only for a request with a Trace or Notes.
	Hidden []Failure
}

// excusedFrom is asked before a policy changes or makes anything. escapedBefore says whether the policy would
// have changed the old object of an update too. It is nil for a generator, whose triggers are stored objects.
func (r *evaluation) excusedFrom(b *plannedBinding, escapedBefore func() (bool, error)) (excused bool, err error) {
	e, how, err := r.exception(b.policy)
	switch how {
	case covered:
		excused = true
	case coversExisting:
		excused, err = escapedBefore()
	case borrowed:
		r.fail(b.policy, Failure{Binding: b.Name, message: "the Pod would escape this mutation", Effect: Denied, borrows: e})
		return true, nil
	}
	if excused {
		r.useException(e, b.PolicyName, b.Name)
	}
	return excused, err
}

// excuseFailures takes out the failures of the policies that an exception excuses. Passing policies cost nothing.
func (r *evaluation) excuseFailures() (err error) {
	var policy *plannedPolicy
	var exception *policies.Exception
	var how coverage
	kept := r.failures[:0]
	for _, f := range r.failures {
		if f.policy != policy {
			policy = f.policy
			exception, how, err = r.exception(policy)
			if err != nil {
				return err
			}
		}
		excused := how == covered
		if how == coversExisting {
			if err := r.eachExisting([]Failure{f}, func(*Failure) { excused = true }); err != nil {
				return err
			}
		}
		by := exception
		if !excused && len(r.forContainers) > 0 {
			if by, err = r.excuseContainers(&f, r.forContainers); err != nil {
				return err
			}
			excused = by != nil
		}
		if how == borrowed {
			f.borrows = exception
		}
		if !excused {
			kept = append(kept, f)
			continue
		}
		use := r.useException(by, f.Policy, f.Binding)
		if r.request.Trace != 0 || r.request.Notes != nil {
			use.Hidden = append(use.Hidden, f)
		}
	}
	r.failures = kept
	return nil
}

func (r *evaluation) useException(e *policies.Exception, policy, binding string) *ExceptionUse {
	d := r.decision
	if d.Exceptions == nil {
		d.Exceptions = make([]ExceptionUse, 0, len(r.failures))
	}
	i := slices.IndexFunc(d.Exceptions, func(x ExceptionUse) bool { return x.Exception == e.Name && x.Policy == policy && x.Binding == binding })
	if i < 0 {
		i, d.Exceptions = len(d.Exceptions), append(d.Exceptions, ExceptionUse{Exception: e.Name, Policy: policy, Binding: binding, Reason: e.Reason})
	}
	return &d.Exceptions[i]
}

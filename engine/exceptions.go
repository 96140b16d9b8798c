package engine

import (
	"slices"

	"github.com/celgate/celgate/policies"
)

// ExceptionsKey is the audit annotation that lists the exceptions that a request used.
const ExceptionsKey = "exceptions"

// Excuse is one use of an exception: it hid a policy's failures, or kept it from mutating.
type Excuse struct {
	Exception string
	Policy    string
	Binding   string
	Reason    string
	// Hidden is filled only for a request with a Trace.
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
		r.fail(b.policy, Failure{Binding: b.Name, Message: "the Pod would escape this mutation", Deny: true, borrows: e})
		return true, nil
	}
	if excused {
		r.excuse(e, b.PolicyName, b.Name)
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
			if exception, how, err = r.exception(policy); err != nil {
				return err
			}
		}
		excused := how == covered
		if how == coversExisting {
			if err := r.eachExisting([]Failure{f}, func(*Failure) { excused = true }); err != nil {
				return err
			}
		}
		if how == borrowed {
			f.borrows = exception
		}
		if !excused {
			kept = append(kept, f)
		} else if use := r.excuse(exception, f.Policy, f.Binding); r.request.Trace != 0 {
			use.Hidden = append(use.Hidden, f)
		}
	}
	r.failures = kept
	return nil
}

func (r *evaluation) excuse(e *policies.Exception, policy, binding string) *Excuse {
	d := r.decision
	if d.Excused == nil {
		d.Excused = make([]Excuse, 0, len(r.failures))
	}
	i := slices.IndexFunc(d.Excused, func(x Excuse) bool { return x.Exception == e.Name && x.Policy == policy && x.Binding == binding })
	if i < 0 {
		i, d.Excused = len(d.Excused), append(d.Excused, Excuse{Exception: e.Name, Policy: policy, Binding: binding, Reason: e.Reason})
	}
	return &d.Excused[i]
}

// auditExcuses writes its JSON piece by piece, since encoding the structs would be half of what exceptions cost.
func (r *evaluation) auditExcuses() {
	excused := r.decision.Excused
	if excused == nil {
		return
	}
	w := r.scratch[:0]
	w.raw("[")
	for _, x := range excused[:min(len(excused), maxAuditedFailures)] {
		w.raw(`{"exception":`)
		w.text(x.Exception)
		w.raw(`,"policy":`)
		w.text(x.Policy)
		if x.Binding != "" {
			w.raw(`,"binding":`)
			w.text(x.Binding)
		}
		w.raw(`,"reason":`)
		w.text(x.Reason)
		w.raw("},")
	}
	w.close(']')
	r.scratch = w
	r.note(ExceptionsKey, string(w))
}

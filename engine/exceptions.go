package engine

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/celgate/celgate/cel"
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

// plannedExceptions are those that name one policy and can match one shape.
type plannedExceptions struct {
	all   []plannedException
	index labelIndex
}

type plannedException struct {
	*policies.Exception
	matcher    matcher
	conditions *cel.Program
}

// planExceptions waits until the policy first fails or mutates, which for most policies and shapes is never.
func planExceptions(exceptions []*policies.Exception, rules *ruleMatcher, trunk *cel.Planner, scope cel.Scope) func() *plannedExceptions {
	return sync.OnceValue(func() *plannedExceptions {
		out, planner := &plannedExceptions{}, trunk.Branch()
		defer planner.Finish()
		for _, e := range exceptions {
			planned := plannedException{Exception: e, matcher: rules.forBinding(e.Match)}
			if planned.matcher.never() {
				continue
			}
			if e.Conditions != nil {
				planned.conditions = planner.Program(&scope, each(e.Conditions, conditionExpression)...)
			}
			out.all = append(out.all, planned)
			out.index.add(&planned.matcher)
		}
		return out
	})
}

// exception finds the first by name that excuses the request from a policy. One that errs excuses nothing.
func (r *evaluation) exception(p *plannedPolicy) (*policies.Exception, error) {
	if p.exceptions == nil {
		return nil, nil
	}
	planned := p.exceptions()
	for _, i := range r.search(&planned.index, &r.foundExceptions) {
		e := &planned.all[i]
		matched, err := r.match(&e.matcher)
		if matched == nil || e.Expired(time.Now()) {
			continue
		}
		if err != nil {
			if errors.Is(err, errUndefined) {
				r.needsNamespace()
			}
			continue
		}
		if c, err := r.evaluateConditions(e.Conditions, e.conditions); err != nil || c.hold() {
			return e.Exception, err
		}
	}
	return nil, nil
}

// excusedFrom is asked before a policy changes or makes anything.
func (r *evaluation) excusedFrom(b *plannedBinding) (bool, error) {
	e, err := r.exception(b.policy)
	if e != nil && err == nil {
		r.excuse(e, b.PolicyName, b.Name)
	}
	return e != nil, err
}

// excuseFailures takes out the failures of the policies that an exception excuses. Passing policies cost nothing.
func (r *evaluation) excuseFailures() (err error) {
	var policy *plannedPolicy
	var exception *policies.Exception
	kept := r.failures[:0]
	for _, f := range r.failures {
		if f.policy != policy {
			policy = f.policy
			if exception, err = r.exception(policy); err != nil {
				return err
			}
		}
		if exception == nil {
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

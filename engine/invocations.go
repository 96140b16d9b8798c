package engine

import (
	"errors"
	"fmt"
)

// eachInvocation calls visit for every matching policy, binding and param, in order, and reports configuration errors.
func (r *evaluation) eachInvocation(visit func(*plannedBinding, *param) error) error {
	var policy *plannedPolicy
	var matched *clause
	var undefined bool
	for _, i := range r.candidates() {
		b := &r.plan.bindings[i]
		if b.policy != policy {
			policy = b.policy
			matched, undefined = r.matchPolicy(policy)
		}
		if matched == nil || b.Binding == nil {
			continue
		}
		params, ok := r.matchBinding(b, matched, undefined)
		if !ok {
			continue
		}
		// Kubernetes looks the namespace up here, and fails the request whatever the failurePolicy.
		if r.request.hasNamespaceObject() {
			if _, err := r.findNamespace(); err != nil {
				if err = r.refuse(b, err); err != nil {
					return err
				}
				continue
			}
		}
		if policy.finishPlanning != nil {
			policy.finishPlanning()
		}
		for _, p := range params {
			if err := visit(b, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// matchPolicy leaves an undefined namespace for the bindings to report, since none of them may match.
func (r *evaluation) matchPolicy(p *plannedPolicy) (matched *clause, undefined bool) {
	matched, err := r.match(&p.matcher)
	undefined = err != nil && errors.Is(err, errUndefined)
	if undefined {
		err = nil
	}
	if matched != nil && err == nil {
		err = p.paramsErr
	}
	if err != nil {
		r.misconfigured(p, "", err)
		return nil, false
	}
	return matched, undefined
}

func (r *evaluation) matchBinding(b *plannedBinding, policy *clause, undefined bool) ([]*param, bool) {
	matched, err := r.match(&b.matcher)
	if matched == nil {
		return nil, false
	}
	if undefined || (err != nil && errors.Is(err, errUndefined)) {
		r.needsNamespace()
		return nil, false
	}
	var params []*param
	if err == nil {
		params, err = r.collectParams(b)
	}
	if err == nil && policy.needs != nil && len(params) > 0 {
		err = fmt.Errorf("failed to convert object version: the policy is written for %s, and only kube-apiserver can convert from %s",
			policy.needs.GroupVersion(), r.request.Resource.GroupVersion())
		r.decision.markUnknown(fmt.Sprintf("policy %q needs the object converted to %s", b.PolicyName, policy.needs.GroupVersion()))
	}
	if err != nil {
		r.misconfigured(b.policy, b.Name, err)
	}
	return params, err == nil
}

// candidates returns, in order, the bindings that are worth matching.
func (r *evaluation) candidates() []int {
	// A policy's configuration error counts even when none of its bindings match.
	if r.plan.misconfigured {
		return r.plan.index.all
	}
	return r.search(&r.plan.index, &r.found, nil)
}

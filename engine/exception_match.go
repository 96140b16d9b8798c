package engine

import (
	"errors"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// plannedExceptions are those that name one policy and can match one shape.
type plannedExceptions struct {
	all   []plannedException
	index labelIndex
	// throughOwners is set when one of them has rules about the workloads that the shape's objects can belong to.
	throughOwners bool
	// judgesCreation is set when the policy also sees these objects created.
	judgesCreation bool
}

type plannedException struct {
	*policies.Exception
	own                 exceptionRules
	owners              map[*kinds.Workload]exceptionRules
	namespaces, objects selector
	conditions          *cel.Program
}

// exceptionRules are those of an exception's rules that match one resource. Only names are left to compare.
type exceptionRules struct{ includes, excludes []clause }

func newExceptionRules(resources *admissionregistrationv1.MatchResources, rules *ruleMatcher) exceptionRules {
	return exceptionRules{rules.clauses(resources.ResourceRules, resources, anyVersion), rules.clauses(resources.ExcludeResourceRules, resources, anyVersion)}
}

func anyHasName(clauses []clause, name string) bool {
	return slices.ContainsFunc(clauses, func(c clause) bool { return len(c.names) == 0 || slices.Contains(c.names, name) })
}

// planExceptions waits until the policy first fails or mutates, which for most policies and shapes is never.
func planExceptions(policy *policies.Joined, rules *ruleMatcher, trunk *cel.Planner, scope cel.Scope) func() *plannedExceptions {
	return sync.OnceValue(func() *plannedExceptions {
		creation := rules.at(rules.shape.Resource, string(admissionv1.Create)).forBinding(policy.Match)
		out, planner := &plannedExceptions{judgesCreation: !creation.never()}, trunk.Branch()
		defer planner.Finish()
		ownerRules := map[*kinds.Workload]*ruleMatcher{}
		for _, w := range possibleOwners(rules.shape) {
			ownerRules[w] = rules.at(w.GroupVersionResource(), rules.shape.Operation)
		}
		for _, e := range policy.Exceptions {
			planned, filed := planException(e, rules, ownerRules)
			if filed.never() {
				continue
			}
			if e.Conditions != nil {
				planned.conditions = planner.Program(&scope, each(e.Conditions, conditionExpression)...)
			}
			out.all, out.throughOwners = append(out.all, planned), out.throughOwners || len(planned.owners) > 0
			out.index.add(&filed)
		}
		return out
	})
}

// planException also gives a matcher for the index, which has the names of the object and of its owners alike.
func planException(e *policies.Exception, rules *ruleMatcher, ownerRules map[*kinds.Workload]*ruleMatcher) (plannedException, matcher) {
	match := e.Match
	if match == nil {
		match = &admissionregistrationv1.MatchResources{}
	}
	planned := plannedException{Exception: e, own: newExceptionRules(match, rules), namespaces: newSelector(match.NamespaceSelector), objects: newSelector(match.ObjectSelector)}
	// A binding's namespace selector passes every cluster-scoped object, which errs on the safe side only for a binding.
	if len(planned.namespaces) > 0 && !rules.shape.hasNamespaceLabels() {
		return planned, matcher{}
	}
	if len(match.ResourceRules) == 0 {
		planned.own.includes = []clause{{}}
	}
	filed := matcher{clauses: slices.Clone(planned.own.includes), namespaces: planned.namespaces, objects: planned.objects}
	for w, rules := range ownerRules {
		if theirs := newExceptionRules(match, rules); theirs.includes != nil || theirs.excludes != nil {
			if planned.owners == nil {
				planned.owners = map[*kinds.Workload]exceptionRules{}
			}
			planned.owners[w], filed.clauses = theirs, append(filed.clauses, theirs.includes...)
		}
	}
	return planned, filed
}

// coverage is how far an exception applies to a request.
type coverage uint8

const (
	notCovered coverage = iota
	// borrowed is for the Pod of a ReplicaSet or Job that is only named like one of the workload's.
	borrowed
	// coversExisting is for an update of an object that claims to be the workload's, by someone other than its controller.
	// The claim may be forged, so it is good only for what the object was admitted with.
	coversExisting
	covered
)

// exception finds the one that covers most of the request for a policy, and of those the first by name.
// It leaves those that are only for some containers in r.forContainers.
func (r *evaluation) exception(p *plannedPolicy) (found *policies.Exception, most coverage, err error) {
	r.forContainers = r.forContainers[:0]
	if p.exceptions == nil {
		return nil, notCovered, nil
	}
	planned := p.exceptions()
	var owners []owner
	if planned.throughOwners && r.oldObject != nil {
		owners = ownersOf(r.oldObject)
	} else if planned.throughOwners {
		owners = ownersOf(r.object)
	}
	for _, i := range r.search(&planned.index, &r.foundExceptions, owners) {
		e := &planned.all[i]
		how := r.coverage(e, owners, planned.judgesCreation)
		if how == notCovered || how <= most && e.Containers == nil || e.Expired(r.engine.world.Now()) || !r.selects(e) {
			continue
		}
		c, err := r.evaluateConditions(e.Conditions, e.conditions)
		if err != nil {
			return nil, notCovered, err
		}
		switch {
		case !c.hold(): // One that errs excuses nothing.
		case e.Containers == nil || how == borrowed && most == notCovered && p.Phase == policies.Validating:
			found, most = e.Exception, how
		case how > borrowed:
			r.forContainers = append(r.forContainers, containerException{e.Exception, how})
		}
		if most == covered {
			break
		}
	}
	return found, most, nil
}

// coverage goes by an exception's rules. They may name the object itself, or one of its owners.
func (r *inputs) coverage(e *plannedException, owners []owner, judgesCreation bool) coverage {
	q := r.request
	if anyHasName(e.own.excludes, q.Name) || slices.ContainsFunc(owners, func(o owner) bool { return anyHasName(e.owners[o.workload].excludes, o.name) }) {
		return notCovered
	}
	if anyHasName(e.own.includes, q.Name) {
		return covered
	}
	named := slices.IndexFunc(owners, func(o owner) bool { return anyHasName(e.owners[o.workload].includes, o.name) })
	switch {
	case named < 0:
		return notCovered
	case named > 0 && q.fromLookalike:
		return borrowed
	case q.Stored || q.isFromController(owners[0].workload):
		return covered
	case q.Operation == string(admissionv1.Update) && judgesCreation:
		return coversExisting
	}
	return notCovered
}

// selects goes by the labels that the object will have. A binding also takes those that it had,
// but then one update could drop an exception's label and still use the exception.
func (r *inputs) selects(e *plannedException) bool {
	object := r.object
	if object == nil {
		object = r.oldObject
	}
	if len(e.objects) > 0 && !selectsObject(e.objects, object) {
		return false
	}
	if len(e.namespaces) == 0 {
		return true
	}
	selected, err := r.selectsNamespace(e.namespaces)
	if errors.Is(err, errUndefined) {
		r.needsNamespace()
	}
	return selected && err == nil
}

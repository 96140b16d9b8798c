package engine

import (
	"slices"

	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admission/v1"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
)

// allowExisting lets an update through the failures of one run that its old object has too, if the policy asks for that.
func (r *evaluation) allowExisting(b *plannedBinding, failures []Failure) error {
	if len(failures) == 0 || !b.policy.AllowExistingViolations() {
		return nil
	}
	return r.eachExisting(failures, func(f *Failure) { f.Effect = Existing })
}

// eachExisting visits those failures, all of one binding and param, that the old object of an update has too.
// It asks as if the update had changed nothing, so a validation about changes, which that passes, is never among them.
func (r *evaluation) eachExisting(failures []Failure, visit func(*Failure)) error {
	// A failure has no binding if it is an error that is ignored, or one that no object causes.
	first := slices.IndexFunc(failures, func(f Failure) bool { return f.binding != nil })
	if first < 0 || failures[first].policy.cannotLookUp() {
		return nil
	}
	b := failures[first].binding
	return r.asOldObject(b, failures[first].params, func(c oldConditions) error {
		results, err := r.frame.Run(celconfig.RuntimeCELCostBudget, b.policy.validations)
		if err != nil {
			return err
		}
		broken := c.errored || results.Finished == 0
		for i := range failures {
			f := &failures[i]
			switch {
			case f.binding == nil:
			case f.scope == wholePolicy || broken:
				if f.scope == wholePolicy && broken {
					visit(f)
				}
			case c.aboutChanges && !b.policy.Validations[f.Index].Expression.Reads(plugincel.ObjectVarName, b.policy.Variables):
				// A rule such as `false` forbids the change that the matchConditions describe. No stored object breaks it.
			case results.Values[f.Index] == types.False || types.IsError(results.Values[f.Index]) && b.policy.failsClosed():
				visit(f)
			}
		}
		return nil
	})
}

// oldConditions is what a policy's matchConditions make of an old object that they do not pass over.
type oldConditions struct {
	errored bool
	// aboutChanges is set when they pass over an update that changes nothing, but not over the object itself.
	aboutChanges bool
}

// asOldObject calls judge while `object` is the old object of an update, unless the binding would pass over that object.
func (r *evaluation) asOldObject(b *plannedBinding, params *param, judge func(oldConditions) error) error {
	if r.request.Operation != string(admissionv1.Update) || r.oldObject == nil {
		return nil
	}
	updated, old := r.object, r.oldObject
	defer r.setObjects(updated, old)
	r.setObjects(old, old)
	r.frame.SetParams(params.value())
	for _, m := range []*matcher{&b.policy.matcher, &b.matcher} {
		if matched, err := r.match(m); matched == nil || err != nil {
			return nil //nolint:nilerr // an error that matching reports is no proof of a violation
		}
	}
	// A condition such as `oldObject == null || object.spec != oldObject.spec` is false when nothing changes.
	// So the conditions are also asked about the update that would bring the old object back, and about its creation.
	for _, previous := range []*values.Map{old, updated, nil} {
		r.setObjects(old, previous)
		c, err := r.evaluateConditions(b.policy.Conditions, b.policy.conditions)
		if err != nil {
			return err
		}
		if errored := c.problem != "" && previous == old; errored || c.hold() {
			r.setObjects(old, old)
			return judge(oldConditions{errored: errored, aboutChanges: previous != old})
		}
	}
	return nil
}

func (r *evaluation) setObjects(object, old *values.Map) {
	r.object, r.oldObject = object, old
	r.frame.Forget()
}

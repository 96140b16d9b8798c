package engine

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/object"
)

// CEL cannot say which container a failure is about. So an exception for some containers has the policy run again
// on the object without them. A failure that is then gone was theirs, and one that stays gets the message of that run.

// excuseContainers returns the exception that hides a failure, or nil. It may reword a failure that stays.
func (r *evaluation) excuseContainers(f *Failure, all []containerException) (*policies.Exception, error) {
	if f.binding == nil || f.scope != 0 || f.Index >= len(f.policy.Validations) {
		return nil, nil
	}
	var used *policies.Exception
	isExcused := func(container object.Map) bool {
		for _, e := range all {
			if e.Containers.Has(object.Text(container, "name"), object.Text(container, "image")) && (e.how == covered || r.hadContainer(container)) {
				used = e.Exception
				return true
			}
		}
		return false
	}
	current, old := r.object, r.oldObject
	cut, oldCut := r.withoutContainers(current, isExcused), r.withoutContainers(old, isExcused)
	if used == nil {
		return nil, nil
	}
	defer r.setObjects(current, old)
	r.setObjects(cut, oldCut)
	r.frame.SetParams(f.params.value())
	p := f.policy
	results, err := r.frame.Run(celconfig.RuntimeCELCostBudget, p.validations, p.messages)
	if err != nil || results.Finished < 2 {
		return nil, err
	}
	if results.Values[f.Index] == types.True {
		return used, nil
	}
	if results.Values[f.Index] == types.False && !f.Errored && p.messages != nil {
		f.message = message(&p.Validations[f.Index], results.Values[len(p.Validations)+f.Index]) + p.help
	}
	return nil, nil
}

// containerException is an exception with Containers, and how far it covers the request.
type containerException struct {
	*policies.Exception
	how coverage
}

// hadContainer reports whether the old object of an update has a container of the same name and image.
func (r *evaluation) hadContainer(container object.Map) (found bool) {
	r.withoutContainers(r.oldObject, func(other object.Map) bool {
		found = found || other["name"] == container["name"] && other["image"] == container["image"]
		return false
	})
	return found
}

func (r *evaluation) withoutContainers(from *values.Map, drop func(object.Map) bool) *values.Map {
	if from == nil {
		return nil
	}
	content := from.Value().(object.Map)
	if spec, found := content["spec"]; found {
		content = object.Set(content, "spec", withoutContainers(spec, drop))
	}
	return r.request.memory.document.Value(content).(*values.Map)
}

// withoutContainers looks at any depth, since policies also read the templates of workloads themselves.
func withoutContainers(value any, drop func(object.Map) bool) any {
	switch value := value.(type) {
	case []any:
		return each(value, func(item any) any { return withoutContainers(item, drop) })
	case object.Map:
		cut := maps.Clone(value)
		for key, child := range value {
			list, isList := child.([]any)
			if !isList || key != "containers" && key != "initContainers" && key != "ephemeralContainers" {
				cut[key] = withoutContainers(child, drop)
				continue
			}
			cut[key] = slices.DeleteFunc(slices.Clone(list), func(item any) bool {
				container, _ := item.(object.Map)
				return drop(container)
			})
		}
		return cut
	}
	return value
}

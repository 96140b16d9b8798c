package audit

import (
	"context"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies/object"
)

// missing names the objects that a trigger should have and has not.
func missing(ctx context.Context, source Source, generated []engine.Generated, trigger *unstructured.Unstructured) (findings []Finding) {
	for _, g := range generated {
		name := object.Describe(g.Object)
		stored, err := source.Get(ctx, g.Resource, object.Namespace(g.Object), object.Name(g.Object))
		switch {
		case apierrors.IsNotFound(err):
			findings = append(findings, Finding{Outcome: NotGenerated, Policy: g.Policy, Message: name + " does not exist"})
		case err != nil:
			return append(findings, Finding{Outcome: simulate.Unknown, Policy: g.Policy, Message: err.Error()})
		case !engine.GeneratedFor(trigger, stored):
			findings = append(findings, Finding{Outcome: NotGenerated, Policy: g.Policy, Message: name + " exists, and celgate did not make it for this trigger"})
		}
	}
	return findings
}

// generationChanges names the generated objects that differ, and never their values.
func generationChanges(before, after *simulate.Result) (findings []Finding) {
	byName := func(result *simulate.Result) map[string]engine.Generated {
		found := map[string]engine.Generated{}
		for _, g := range slices.Backward(result.Generated()) { // Of two with one name, the first is made.
			if !g.Observed {
				found[object.Describe(g.Object)] = g
			}
		}
		return found
	}
	old, current := byName(before), byName(after)
	for _, name := range slices.Sorted(maps.Keys(current)) {
		now := current[name]
		if was, found := old[name]; !found {
			findings = append(findings, Finding{Outcome: GenerationChanged, Policy: now.Policy, Message: name + " is new"})
		} else if was.CopyFrom != now.CopyFrom || !reflect.DeepEqual(was.Object, now.Object) {
			findings = append(findings, Finding{Outcome: GenerationChanged, Policy: now.Policy, Message: name + " changes"})
		}
		delete(old, name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		findings = append(findings, Finding{Outcome: GenerationChanged, Policy: old[name].Policy, Message: name + " is no longer kept"})
	}
	return findings
}

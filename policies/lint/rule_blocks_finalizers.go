package lint

import (
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
)

// changesMoreThanFinalizers weakens no policy, whatever it reads or selects by: it compares all else that an update can change.
const changesMoreThanFinalizers = "request.operation != 'UPDATE' || size(object) != size(oldObject) || " +
	"object.exists(k, k != 'metadata' && object[?k] != oldObject[?k]) || " +
	"['labels', 'annotations', 'ownerReferences'].exists(k, object.metadata[?k] != oldObject.metadata[?k])"

// blocksFinalizers finds a policy that denies every update of an object that already breaks it.
// Removing a finalizer is an update, so such an object can never finish being deleted.
func blocksFinalizers(g *group) []advice {
	if g.policy == nil || g.policy.AllowExistingViolations() || !g.mayDeny() {
		return nil
	}
	for _, w := range g.walks {
		if w.Operation != admissionregistrationv1.Update || w.Subresource != "" || !slices.ContainsFunc(w.validations, w.judgesStoredObject) {
			continue
		}
		rules := g.policy.Match.ResourceRules
		i := slices.IndexFunc(rules, w.Matches)
		j := max(slices.Index(rules[i].Operations, admissionregistrationv1.Update), 0)
		return []advice{adviceAt(wholeField(fmt.Sprintf("spec.matchConstraints.resourceRules[%d].operations[%d]", i, j)),
			"an object that already breaks this policy cannot have a finalizer removed, so its deletion hangs; "+
				"skip the updates that change nothing else with the matchCondition %s", changesMoreThanFinalizers)}
	}
	return nil
}

func (g *group) mayDeny() bool {
	return len(g.bindings) == 0 || slices.ContainsFunc(g.bindings, func(b *policies.Binding) bool {
		return slices.Contains(b.Actions, admissionregistrationv1.Deny)
	})
}

// judgesStoredObject is true for a validation that can fail for what the object is, whatever the update changes.
func (w *walk) judgesStoredObject(validation value) bool {
	reads := union(w.conditions.reads, validation.reads)
	return !validation.is(true) && reads.Has("object") &&
		!reads.HasAny("oldObject", "object.metadata.deletionTimestamp", "object.metadata.finalizers", "authorizer", "request.userInfo")
}

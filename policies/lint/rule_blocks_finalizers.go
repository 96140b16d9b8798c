package lint

import (
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies"
)

// changesMoreThanFinalizers weakens no policy, whatever it reads or selects by: it compares all else that an update can change.
const changesMoreThanFinalizers = "request.operation != 'UPDATE' || size(object) != size(oldObject) || " +
	"object.exists(k, k != 'metadata' && object[?k] != oldObject[?k]) || " +
	"['labels', 'annotations', 'ownerReferences'].exists(k, object.metadata[?k] != oldObject.metadata[?k])"

// blocksFinalizers finds a policy that denies every update of an object that already breaks it.
// Removing a finalizer is an update, so such an object can never finish being deleted.
// Many sound policies are like that, and it takes an older violation that has a finalizer, so this is no warning.
func blocksFinalizers(g *group) []advice {
	if g.policy == nil || g.policy.AllowExistingViolations() || !g.mayDeny() {
		return nil
	}
	// Few Pods and workloads have finalizers, and nearly every policy for them would get this advice.
	if slices.ContainsFunc(g.walks, func(w *walk) bool {
		return w.Resource == "pods" || anyWithin(union(w.conditions.reads, computedFrom(w.validations...).reads), "object.spec.template")
	}) {
		return nil
	}
	for _, w := range g.walks {
		if w.Operation != admissionregistrationv1.Update || w.Subresource != "" || !w.oftenHasFinalizers() || !slices.ContainsFunc(w.validations, w.judgesStoredObject) {
			continue
		}
		rules := g.policy.Match.ResourceRules
		i := slices.IndexFunc(rules, w.Matches)
		j := max(slices.Index(rules[i].Operations, admissionregistrationv1.Update), 0)
		return []advice{adviceAt(wholeField(fmt.Sprintf("spec.matchConstraints.resourceRules[%d].operations[%d]", i, j)),
			"an object that already breaks this policy cannot have a finalizer removed, so its deletion hangs; "+
				"skip the updates that change nothing else with the matchCondition %s", changesMoreThanFinalizers).asInfo()}
	}
	return nil
}

// finalized are the built-in resources that Kubernetes, cloud providers or common operators put finalizers on.
// A Deployment gets one when it is deleted in the foreground, as Argo CD does.
var finalized = sets.New("deployments", "ingresses", "namespaces", "persistentvolumeclaims", "persistentvolumes", "services")

func (r request) oftenHasFinalizers() bool {
	return r.body == nil || r.body.Custom() || finalized.Has(r.Resource)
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

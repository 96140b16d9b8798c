package lint

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// missingParent finds a JSON patch below a field that a valid object may lack, or the removal of such a field.
// A patch makes no parents, so for that object it is an error.
func missingParent(g *group) []advice { return g.riskAdvice(absentParent) }

func (w *walker) parentRisk(operation string, t, parent destination, at place) effects {
	earlier := union(w.patched, w.changedPaths())
	w.patched = union(w.patched, sets.New(t.path))
	lacking, fix := parent.lacking, "add it in an earlier operation when has() is false"
	if operation == "remove" {
		lacking, fix = t.lacking, "test has() first"
	}
	written := func(path string) bool {
		return path != "" && (within(path, lacking) || w.patched.Has(path) && within(lacking, path))
	}
	if lacking == "" || parent.Category() == kinds.String || operation == "test" || anyWithin(union(w.tested, w.conditions.reads), lacking) || slices.ContainsFunc(earlier.UnsortedList(), written) {
		return effects{}
	}
	message := fmt.Sprintf("%s may be missing, and this patch then fails; %s", lacking, fix)
	return effects{risks: sets.New(risk{at: at, path: lacking, hazard: absentParent, advice: message})}
}

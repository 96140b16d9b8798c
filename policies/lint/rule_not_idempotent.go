package lint

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// notIdempotent finds a mutation that changes the object again when it is run again, which IfNeeded always does.
func notIdempotent(g *group) (all []advice) {
	if g.policy == nil || g.policy.ReinvocationPolicy != admissionregistrationv1.IfNeededReinvocationPolicy {
		return nil
	}
	const fix = "and under IfNeeded it runs twice; test first whether it is already done, or use reinvocationPolicy: Never"
	for _, w := range g.walks {
		// A policy that looks at something it writes, such as the list or a marker annotation, can tell the second run.
		tested := union(w.tested, w.conditions.reads)
		if slices.ContainsFunc(w.changes, func(c change) bool { return anyWithin(tested, c.path) }) {
			continue
		}
		for _, c := range w.changes {
			if c.shifts {
				all = append(all, adviceAt(c.at, "this patch changes the length of %s each time, %s", c.path, fix))
			} else if c.grows {
				all = append(all, adviceAt(c.at, "this computes %s from its own value, %s", c.path, fix))
			}
		}
	}
	return all
}

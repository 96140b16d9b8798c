package registration

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
)

// entry is one webhook of a configuration, in either phase.
type entry struct {
	mode       failureMode
	runsOnce   bool
	converted  bool
	rules      []v1.RuleWithOperations
	namespaces selector
	conditions []v1.MatchCondition
}

// entries lays out a phase. No request reaches two as-sent entries, nor two entries that convert to one version.
func (o Options) entries(phase policies.Phase, needs []Need) []entry {
	all := collectClaims(phase, needs)
	var entries []entry
	for _, s := range partition(all.asSent) {
		entries = append(entries, o.splitByNamespace(s, entry{conditions: append(avoiding(s.holes), sparing(o.Owner, s.targets)...)})...)
	}
	for _, to := range sortedNames(all.converted) {
		from := sentAs(sortedNames(all.converted[to].from))
		for _, s := range partition(all.converted[to].claims) {
			// Conditions see the client's name for the resource, so the holes must hold under any name.
			holes := targetSet{}
			for hole := range s.holes {
				holes[hole.at(schema.GroupVersionResource{Group: wildcard, Version: wildcard, Resource: wildcard})] = true
			}
			entries = append(entries, o.splitByNamespace(s, entry{converted: true, conditions: append(avoiding(holes), from)})...)
		}
	}
	return entries
}

// splitByNamespace gives a share's entry, and a second one for the namespaces that must fail open.
func (o Options) splitByNamespace(s *share, base entry) []entry {
	base.runsOnce = s.runsOnce
	main := base
	main.mode, main.rules, main.namespaces = s.mode, rulesOf(s.targets), s.namespaces.with(nameNotIn, o.Namespace)

	spared := slices.DeleteFunc(slices.Clone(o.FailOpenNamespaces), main.namespaces.rulesOut)
	if s.mode == healing || len(spared) == 0 {
		return []entry{main}
	}
	main.namespaces = main.namespaces.with(nameNotIn, spared...)

	second := base
	second.mode, second.rules, second.namespaces = healing, rulesOf(selectable(s.targets)), s.namespaces.with(nameIn, spared...)
	if len(second.rules) == 0 {
		return []entry{main}
	}
	return []entry{main, second}
}

var namespaceObjects = newTargetSet(targetsOfGroup("", "namespaces/*"))

// selectable keeps the requests that a namespace selector can turn away.
// Every selector passes the others, so only one entry may list them.
func selectable(targets targetSet) targetSet {
	kept := targetSet{}
	for t := range targets {
		if t.scope == v1.NamespacedScope {
			kept[t] = true
			continue
		}
		for _, part := range namespaceObjects.intersect(t) {
			kept[part] = true
		}
	}
	return kept
}

func sortedNames[V any](byName map[schema.GroupVersionResource]V) []schema.GroupVersionResource {
	return slices.SortedFunc(maps.Keys(byName), func(a, b schema.GroupVersionResource) int {
		return cmp.Compare(a.String(), b.String())
	})
}

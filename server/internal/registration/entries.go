package registration

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
)

// The limits past which entries are merged into coarser ones. kube-apiserver goes through every entry, and evaluates the
// conditions of those whose rules match, for each request.
const (
	maxShares         = 12
	maxConditionBytes = 48 << 10
)

// entry is one webhook of a configuration, in either phase.
type entry struct {
	mode                failureMode
	runsOnce, converted bool
	rules               []v1.RuleWithOperations
	namespaces, objects selector
	conditions          []v1.MatchCondition
}

// conversion is what one group of entries has kube-apiserver convert to: a version, and for events also a group.
// It is empty for the entries that take requests as sent.
type conversion = schema.GroupVersion

// entries lays out a phase. No request reaches two entries with the same conversion. fits is false past the limits.
func (o Options) entries(phase policies.Phase, routes Routes) (entries []entry, fits bool) {
	byConversion := map[conversion]map[match.Target][]entryOptions{}
	for r, c := range routes {
		if r.phase != phase {
			continue
		}
		to := r.convertedTo.GroupVersion()
		if !r.convertedTo.Empty() && !r.changesGroup() {
			to.Group = match.Any
		}
		if byConversion[to] == nil {
			byConversion[to] = map[match.Target][]entryOptions{}
		}
		byConversion[to][r.received()] = append(byConversion[to][r.received()], c)
	}
	fits = true
	for _, to := range slices.SortedFunc(maps.Keys(byConversion), func(a, b conversion) int { return cmp.Compare(a.String(), b.String()) }) {
		shares, ok := partition(byConversion[to])
		fits = fits && ok && len(shares) <= maxShares
		for _, s := range shares {
			base, size := o.entryFor(s, to), 0
			for _, condition := range base.conditions {
				size += len(condition.Expression)
			}
			fits = fits && size <= maxConditionBytes
			entries = append(entries, o.withHealing(s, base)...)
		}
	}
	return entries, fits
}

func (o Options) entryFor(s *share, to conversion) entry {
	e := entry{mode: s.mode, runsOnce: s.runsOnce, converted: !to.Empty(), rules: s.targets.Rules(), objects: s.objects}
	if !e.converted {
		e.conditions = append(avoiding(s.holes), o.notAnUninstall(s.targets)...)
		return e
	}
	// Conditions see the client's name for the resource, so the holes must hold under any name.
	holes := match.Set{}
	for hole := range s.holes {
		if to.Group != match.Any {
			hole.Group = match.Any
		}
		holes[hole.InVersion(match.Any)] = true
	}
	e.conditions = append([]v1.MatchCondition{needsConverting(to, s.unconverted)}, avoiding(holes)...)
	return e
}

// withHealing gives a share's main entry, and beside it those for the namespaces and the users that must fail open.
func (o Options) withHealing(s *share, main entry) (entries []entry) {
	if s.mode == healing {
		main.namespaces = s.namespaces.with(nameNotIn, o.Namespace)
		return []entry{main}
	}
	byNamespace := main
	main.namespaces, byNamespace.namespaces = o.splitNamespaces(s.namespaces)
	byNamespace.rules = selectable(s.targets).Rules()
	if byNamespace.namespaces != nil && byNamespace.rules != nil {
		byNamespace.mode = healing
		entries = append(entries, byNamespace)
	}
	if s.byUser {
		byUser, condition := main, o.isHealingUser(s.targets)
		byUser.mode = healing
		byUser.conditions = slices.Concat([]v1.MatchCondition{{Name: "by-the-control-plane", Expression: condition}}, main.conditions)
		main.conditions = slices.Concat([]v1.MatchCondition{{Name: "not-by-the-control-plane", Expression: "!(" + condition + ")"}}, main.conditions)
		entries = append(entries, byUser)
	}
	return append([]entry{main}, entries...)
}

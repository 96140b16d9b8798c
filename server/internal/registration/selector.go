package registration

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// selector is a label selector with one list of values per key and operator, which makes two easy to compare.
type selector map[requirement]valueSet

type valueSet = sets.Set[string]

type requirement struct {
	key      string
	operator metav1.LabelSelectorOperator
}

var (
	nameIn    = requirement{corev1.LabelMetadataName, metav1.LabelSelectorOpIn}
	nameNotIn = requirement{corev1.LabelMetadataName, metav1.LabelSelectorOpNotIn}
)

// and narrows the selector by a label selector, which may be nil.
func (s selector) and(other *metav1.LabelSelector) selector {
	if other == nil {
		return s
	}
	for key, value := range other.MatchLabels {
		s = s.with(requirement{key, metav1.LabelSelectorOpIn}, value)
	}
	for _, expression := range other.MatchExpressions {
		s = s.with(requirement{expression.Key, expression.Operator}, expression.Values...)
	}
	return s
}

// with narrows a copy of the selector by one requirement.
func (s selector) with(r requirement, values ...string) selector {
	narrowed := selector{}
	maps.Copy(narrowed, s)
	had, found := s[r]
	if !found || r.operator != metav1.LabelSelectorOpIn {
		narrowed[r] = sets.New(values...).Union(had)
	} else if both := had.Intersection(sets.New(values...)); both.Len() > 0 {
		// An empty list cannot be written. Selecting too much is safe, as the engine matches again.
		narrowed[r] = both
	}
	return narrowed
}

// widest gives one selector that selects at least what any of the given ones does: it keeps what they all require.
func widest(selectors []selector) selector {
	wide := selector{}
	for r, values := range selectors[0] {
		wide[r] = values.Clone()
	}
	for _, s := range selectors[1:] {
		for r, values := range wide {
			others, found := s[r]
			switch {
			case !found:
				delete(wide, r)
			case r.operator == metav1.LabelSelectorOpIn:
				maps.Copy(values, others)
			case r.operator == metav1.LabelSelectorOpNotIn:
				wide[r] = values.Intersection(others)
				if wide[r].Len() == 0 {
					delete(wide, r)
				}
			}
		}
	}
	return wide
}

// implies reports whether the other selector selects all that s does. It may miss that in odd cases.
func (s selector) implies(other selector) bool {
	for r, values := range other {
		own, found := s[r]
		only, limited := s[requirement{r.key, metav1.LabelSelectorOpIn}]
		switch r.operator {
		case metav1.LabelSelectorOpIn:
			found = found && values.IsSuperset(own)
		case metav1.LabelSelectorOpNotIn:
			rest := values.Difference(own)
			found = rest.Len() == 0 || (limited && only.Intersection(rest).Len() == 0)
		}
		if !found {
			return false
		}
	}
	return true
}

func (s selector) size() (values int) {
	for _, listed := range s {
		values += 1 + len(listed)
	}
	return values
}

// rulesOut reports whether the name alone keeps a namespace from being selected.
func (s selector) rulesOut(name string) bool {
	only, limited := s[nameIn]
	return (limited && !only.Has(name)) || s[nameNotIn].Has(name)
}

func (s selector) labelSelector() *metav1.LabelSelector {
	var expressions []metav1.LabelSelectorRequirement
	for r, values := range s {
		expressions = append(expressions, metav1.LabelSelectorRequirement{Key: r.key, Operator: r.operator, Values: slices.Sorted(maps.Keys(values))})
	}
	slices.SortFunc(expressions, func(a, b metav1.LabelSelectorRequirement) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Operator, b.Operator))
	})
	return &metav1.LabelSelector{MatchExpressions: expressions}
}

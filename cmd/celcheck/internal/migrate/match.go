package migrate

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/kinds"
)

// filters is a rule's match or exclude.
type filters struct {
	Any []filter `json:"any"`
	All []filter `json:"all"`
	filter
}

// filter selects the requests that satisfy all of its fields, and any one item of each.
type filter struct {
	Resources struct {
		Kinds             []string              `json:"kinds"`
		Operations        []v1.OperationType    `json:"operations"`
		Name              string                `json:"name"`
		Names             []string              `json:"names"`
		Namespaces        []string              `json:"namespaces"`
		Annotations       map[string]string     `json:"annotations"`
		Selector          *metav1.LabelSelector `json:"selector"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	} `json:"resources"`
	Subjects     []rbacv1.Subject `json:"subjects"`
	Roles        []string         `json:"roles"`
	ClusterRoles []string         `json:"clusterRoles"`
}

func (f filter) empty() bool { return reflect.ValueOf(f).IsZero() }

// list gives the filters that count. Kyverno reads only the first of the three forms that is present.
func (f filters) list() []filter {
	list := []filter{f.filter}
	if len(f.Any) > 0 {
		list = f.Any
	} else if len(f.All) > 0 {
		list = f.All
	}
	return slices.DeleteFunc(slices.Clone(list), filter.empty)
}

func (f filters) needsAll() bool { return len(f.Any) == 0 && len(f.list()) > 1 }

// translateMatch puts kinds, operations and namespace selectors in the constraints, and all the rest in conditions.
func translateMatch(match, exclude filters, registry *kinds.Registry) (*v1.MatchResources, []v1.MatchCondition, clusterScoped, error) {
	included, excluded := match.list(), exclude.list()
	unscoped := clusterScoped{namespaces: !slices.ContainsFunc(included, func(f filter) bool { return f.Resources.NamespaceSelector != nil })}
	required, err := takeNamespaceSelectors(included, match.needsAll())
	if err != nil {
		return nil, nil, unscoped, err
	}
	forbidden, excluded, err := negateNamespaceSelectors(excluded, exclude.needsAll())
	if err != nil {
		return nil, nil, unscoped, err
	}
	constraints := &v1.MatchResources{}
	required = append(required, forbidden...)
	if len(required) > 0 {
		constraints.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: required}
	}
	unscoped.others = !slices.ContainsFunc(required, func(r metav1.LabelSelectorRequirement) bool {
		return r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
	})
	if constraints.ResourceRules, err = takeRules(included, match.needsAll(), registry); err != nil {
		return nil, nil, unscoped, err
	}

	var conditions []v1.MatchCondition
	matches, err := expressionFor(included, match.needsAll(), registry)
	if err != nil {
		return nil, nil, unscoped, err
	}
	if matches != "" {
		conditions = append(conditions, v1.MatchCondition{Name: "kyverno-match", Expression: matches})
	}
	excludes, err := expressionFor(excluded, exclude.needsAll(), registry)
	if len(excluded) > 0 {
		conditions = append(conditions, v1.MatchCondition{Name: "kyverno-exclude", Expression: "!(" + cmp.Or(excludes, "true") + ")"})
	}
	return constraints, conditions, unscoped, err
}

// takeRules makes rules that cover the filters. Where the rules say all that the filters' kinds and operations did, it clears those.
func takeRules(list []filter, all bool, registry *kinds.Registry) (rules []v1.NamedRuleWithOperations, err error) {
	hasKinds := func(f filter) bool { return len(f.Resources.Kinds) > 0 }
	first := slices.IndexFunc(list, hasKinds)
	if first < 0 {
		return nil, errors.New("its match names no kinds")
	}
	var fallback []v1.OperationType
	if all {
		// The one filter with rules must let through the operations that the others ask for.
		for _, f := range list {
			fallback = append(fallback, f.Resources.Operations...)
		}
		list = list[first : first+1]
	}
	rest := slices.Clone(list)
	for i, f := range list {
		if !hasKinds(f) {
			return nil, errors.New("one of the alternatives in its match names no kinds")
		}
		resources, err := resolveKinds(f.Resources.Kinds, registry)
		if err != nil {
			return nil, err
		}
		operations := f.Resources.Operations
		if len(operations) == 0 {
			operations = slices.Compact(slices.Sorted(slices.Values(fallback)))
		}
		if len(operations) == 0 {
			operations = []v1.OperationType{v1.Create, v1.Update, v1.Delete, v1.Connect} // Kyverno's docs name only the first two.
		}
		for _, t := range resources {
			rules = append(rules, t.rule(operations))
		}
		list[i].Resources.Operations = operations
		rest[i].Resources.Kinds, rest[i].Resources.Operations = nil, nil
	}
	if !slices.ContainsFunc(rest, func(f filter) bool { return !reflect.DeepEqual(f, rest[0]) }) {
		copy(list, rest)
	}
	return rules, nil
}

// takeNamespaceSelectors moves the selectors out of the filters, as a matchCondition cannot see a namespace's labels.
func takeNamespaceSelectors(list []filter, all bool) (required []metav1.LabelSelectorRequirement, err error) {
	for i := range list {
		own := requirements(list[i].Resources.NamespaceSelector)
		list[i].Resources.NamespaceSelector = nil
		if all || i == 0 {
			required = append(required, own...)
		} else if !reflect.DeepEqual(own, required) {
			return nil, errors.New("the alternatives in its match have different namespace selectors: make a rule of each")
		}
	}
	return required, nil
}

var opposites = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpIn: metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn: metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpExists: metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
}

// negateNamespaceSelectors turns each exclusion by one label of the namespace into a requirement, and returns the other filters.
func negateNamespaceSelectors(list []filter, all bool) (required []metav1.LabelSelectorRequirement, others []filter, err error) {
	for _, f := range list {
		if f.Resources.NamespaceSelector == nil {
			others = append(others, f)
			continue
		}
		own := requirements(f.Resources.NamespaceSelector)
		f.Resources.NamespaceSelector = nil
		if all || len(own) != 1 || !f.empty() {
			return nil, nil, errors.New("its exclude has a namespace selector together with something else, and the opposite of that is not a selector")
		}
		own[0].Operator = opposites[own[0].Operator]
		required = append(required, own[0])
	}
	return required, others, nil
}

func requirements(selector *metav1.LabelSelector) (all []metav1.LabelSelectorRequirement) {
	if selector == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(all, selector.MatchExpressions...)
}

package migrate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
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

// selector is a rule's match and exclude, without what its resource rules and namespace selector say.
type selector struct {
	included, excluded       []filter
	includesAll, excludesAll bool
	// reach has the operations on each resource.
	reach         []reach
	namespaces    []metav1.LabelSelectorRequirement
	clusterScoped clusterScoped
}

type reach struct {
	ruleResource
	operations []v1.OperationType
}

// readMatch splits a rule's match between the constraints and the conditions. defaults are the operations of a filter that names none.
func (t *translator) readMatch(r *rule, defaults []v1.OperationType) {
	defer t.at(".match")()
	s := selector{included: r.Match.list(), excluded: r.Exclude.list(), includesAll: r.Match.needsAll(), excludesAll: r.Exclude.needsAll()}
	s.takeNamespaceSelectors()
	if err := s.takeResources(defaults, t.registry); err != nil {
		t.refuse("%v", err)
	}
	t.selector = s
	t.useReach()
}

// useReach sets what follows from the resources and operations that a rule can see.
func (t *translator) useReach() {
	t.kinds, t.operations = nil, nil
	for _, operation := range allOperations {
		if slices.ContainsFunc(t.reach, func(r reach) bool { return slices.Contains(r.operations, operation) }) {
			t.operations = append(t.operations, operation)
		}
	}
	for _, r := range t.reach {
		t.kinds = append(t.kinds, r.bodies(t.registry)...)
		t.hasFreeNames = t.hasFreeNames || r.group == "*" || r.group == rbacv1.GroupName || r.group == certificatesv1.GroupName
	}
	t.kinds = slices.Compact(t.kinds)
}

// keepOperations narrows what a rule can see.
func (t *translator) keepOperations(keep func(r ruleResource, operation v1.OperationType) bool) {
	narrowed := each(t.reach, func(r reach) reach {
		r.operations = slices.DeleteFunc(slices.Clone(r.operations), func(o v1.OperationType) bool { return !keep(r.ruleResource, o) })
		return r
	})
	narrowed = slices.DeleteFunc(narrowed, func(r reach) bool { return len(r.operations) == 0 })
	if len(narrowed) > 0 {
		t.reach = narrowed
		t.useReach()
	}
}

func (s *selector) constraints() *v1.MatchResources {
	constraints := &v1.MatchResources{ResourceRules: mergeRules(each(s.reach, func(r reach) v1.NamedRuleWithOperations { return r.rule(r.operations) }))}
	if len(s.namespaces) > 0 {
		constraints.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: s.namespaces}
	}
	return constraints
}

var allOperations = []v1.OperationType{v1.Create, v1.Update, v1.Delete, v1.Connect}

// takeResources finds the resources that cover the filters. Where those say all that the filters' kinds and operations did, it clears these.
func (s *selector) takeResources(defaults []v1.OperationType, registry *kinds.Registry) error {
	hasKinds := func(f filter) bool { return len(f.Resources.Kinds) > 0 }
	first, list := slices.IndexFunc(s.included, hasKinds), s.included
	if first < 0 {
		return errors.New("its match names no kinds")
	}
	if s.includesAll {
		list = list[first : first+1]
	}
	rest := slices.Clone(list)
	for i, f := range list {
		if !hasKinds(f) {
			return errors.New("one of the alternatives in its match names no kinds")
		}
		resources, err := resolveKinds(f.Resources.Kinds, registry)
		if err != nil {
			return err
		}
		for _, r := range resources {
			operations := slices.DeleteFunc(slices.Clone(defaults), func(o v1.OperationType) bool {
				return !r.takes(o) || f.namesOperations() && !slices.Contains(f.Resources.Operations, o)
			})
			if len(operations) > 0 {
				s.reach = append(s.reach, reach{r, operations})
			}
		}
		if !slices.ContainsFunc(resources, ruleResource.needsKindTest) {
			rest[i].Resources.Kinds, rest[i].Resources.Operations = nil, nil
		}
	}
	if len(s.reach) == 0 {
		return fmt.Errorf("it matches no request that such a rule can act on: those are %s", strings.Trim(fmt.Sprint(defaults), "[]"))
	}
	if !slices.ContainsFunc(rest, func(f filter) bool { return !reflect.DeepEqual(f, rest[0]) }) {
		copy(list, rest)
	}
	return nil
}

func (f filter) namesOperations() bool { return len(f.Resources.Operations) > 0 }

// takeNamespaceSelectors moves the selectors out of the filters, where one selector can say the same.
// The others stay, and become conditions on namespaceObject.
func (s *selector) takeNamespaceSelectors() {
	s.clusterScoped = clusterScoped{true, true}
	own := func(f filter) []metav1.LabelSelectorRequirement { return requirements(f.Resources.NamespaceSelector) }
	canMove := func(f filter) bool {
		return f.Resources.NamespaceSelector != nil && !slices.ContainsFunc(own(f), hasWildcards)
	}
	isShared := !slices.ContainsFunc(s.included, func(f filter) bool { return !canMove(f) || !reflect.DeepEqual(own(f), own(s.included[0])) })
	for i, f := range slices.Clone(s.included) {
		if isShared || s.includesAll && canMove(f) {
			if i == 0 || !isShared {
				s.namespaces = append(s.namespaces, own(f)...)
			}
			s.included[i].Resources.NamespaceSelector, s.clusterScoped.namespaces = nil, false
		}
	}
	s.excluded = slices.DeleteFunc(s.excluded, func(f filter) bool {
		others := f
		others.Resources.NamespaceSelector = nil
		if s.excludesAll || !canMove(f) || len(own(f)) != 1 || !others.empty() {
			return false
		}
		opposite := own(f)[0]
		opposite.Operator = opposites[opposite.Operator]
		s.namespaces = append(s.namespaces, opposite)
		return true
	})
	s.clusterScoped.others = !slices.ContainsFunc(s.namespaces, func(r metav1.LabelSelectorRequirement) bool {
		return r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
	})
}

func hasWildcards(r metav1.LabelSelectorRequirement) bool {
	return hasWildcard(r.Key) || slices.ContainsFunc(r.Values, hasWildcard)
}

var opposites = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpIn: metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn: metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpExists: metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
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

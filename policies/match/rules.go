package match

import (
	"fmt"

	v1 "k8s.io/api/admissionregistration/v1"
)

// Rules joins the targets back into few rules, in a stable order.
// It leaves out a target that another covers, since kube-apiserver refuses a rule that lists both.
func (s Set) Rules() []v1.RuleWithOperations {
	var rules []v1.RuleWithOperations
	for _, t := range s.Sorted() {
		if !s.coversStrictly(t) {
			rules = append(rules, ruleOf(t))
		}
	}
	rules = join(rules,
		func(r v1.RuleWithOperations) []any { return []any{r.Resources, r.Operations} },
		func(into *v1.RuleWithOperations, _ v1.RuleWithOperations) { into.Scope = new(v1.AllScopes) })
	rules = join(rules,
		func(r v1.RuleWithOperations) []any { return []any{r.Resources, *r.Scope} },
		func(into *v1.RuleWithOperations, r v1.RuleWithOperations) {
			into.Operations = append(into.Operations, r.Operations...)
		})
	return join(rules,
		func(r v1.RuleWithOperations) []any { return []any{r.Operations, *r.Scope} },
		func(into *v1.RuleWithOperations, r v1.RuleWithOperations) {
			into.Resources = append(into.Resources, r.Resources...)
		})
}

func ruleOf(t Target) v1.RuleWithOperations {
	path := t.Resource
	if t.Subresource != "" {
		path += "/" + t.Subresource
	}
	return v1.RuleWithOperations{
		Operations: []v1.OperationType{t.Operation},
		Rule:       v1.Rule{APIGroups: []string{t.Group}, APIVersions: []string{t.Version}, Resources: []string{path}, Scope: &t.Scope},
	}
}

// join merges the rules of one group and version that agree on the shared fields.
func join(rules []v1.RuleWithOperations, shared func(v1.RuleWithOperations) []any, merge func(*v1.RuleWithOperations, v1.RuleWithOperations)) []v1.RuleWithOperations {
	var joined []v1.RuleWithOperations
	positions := map[string]int{}
	for _, rule := range rules {
		key := fmt.Sprintf("%q %q %q", rule.APIGroups, rule.APIVersions, shared(rule))
		if position, found := positions[key]; found {
			merge(&joined[position], rule)
			continue
		}
		positions[key] = len(joined)
		joined = append(joined, rule)
	}
	return joined
}

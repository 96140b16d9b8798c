package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/match"
)

// misses says for every policy and binding why it would not run. What did run is taken out later.
func (e *Engine) misses(ctx context.Context, p *phase, request *Request, route Route) (steps []Step) {
	r := &inputs{ctx: ctx, engine: e, request: request}
	r.object, r.oldObject = request.objects()
	rules := newRuleMatcher(request.Shape, route, e.world.Versions)
	for _, name := range p.unbound {
		steps = append(steps, Step{Policy: name, Skipped: "it has no binding"})
	}
	for _, policy := range p.policies {
		why := r.whyNot(rules, "matchConstraints", policy.Match)
		switch {
		case e.settings.Exempts(request.Namespace):
			why = "no policy applies in celgate's own namespace"
		case match.Exempt.Covers(rules.candidates[0]):
			why = "no policy applies to " + r.request.RequestResource.Resource
		case rules.candidates[0].IsExempt(p.name):
			why = "a DELETE is never mutated"
		}
		// The call for another version tells of a policy that it runs, and the call for the client's of all the others.
		if onRoute := rules.forPolicy(policy.Match); why == "" && onRoute.never() || why != "" && route == Converted {
			continue
		}
		if why != "" {
			steps = append(steps, Step{Policy: policy.Name, Skipped: why})
			continue
		}
		for _, b := range policy.Bindings {
			why = cmp.Or(r.whyNot(rules, "matchResources", b.Match), r.paramsSought(policy.ParamKind, b.ParamRef))
			steps = append(steps, Step{Policy: policy.Name, Binding: b.Name, Skipped: why})
		}
	}
	return steps
}

// paramsSought is the reason that remains when a binding matches and yet does not run.
func (r *inputs) paramsSought(kind *admissionregistrationv1.ParamKind, ref *admissionregistrationv1.ParamRef) string {
	if kind == nil || ref == nil {
		return "it could not be configured"
	}
	set, err := r.engine.world.Params.Params(*kind, ref)
	if err != nil {
		return "its params cannot be read: " + err.Error()
	}
	sought := fmt.Sprintf("it found no %s (%s) named %q", kind.Kind, kind.APIVersion, ref.Name)
	if ref.Selector != nil {
		sought = fmt.Sprintf("it found no %s (%s) with the labels %s", kind.Kind, kind.APIVersion, metav1.FormatLabelSelector(ref.Selector))
	}
	switch namespace := cmp.Or(ref.Namespace, r.request.Namespace); {
	case !set.Namespaced() && ref.Namespace != "":
		return errParamsHaveNamespace.Error()
	case set.Namespaced() && namespace == "":
		return errParamsNeedNamespace.Error()
	case set.Namespaced():
		sought += fmt.Sprintf(" in namespace %q", namespace)
	}
	return sought
}

// whyNot is empty when the request matches.
func (r *inputs) whyNot(rules *ruleMatcher, field string, match *admissionregistrationv1.MatchResources) string {
	if match == nil {
		return ""
	}
	fits := func(rule admissionregistrationv1.NamedRuleWithOperations) bool {
		return rules.clauses(ruleList{rule}, match, anyVersion) != nil &&
			(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, r.request.Name))
	}
	if i := slices.IndexFunc(match.ExcludeResourceRules, fits); i >= 0 {
		return fmt.Sprintf("%s.excludeResourceRules[%d] excludes it", field, i)
	}
	if len(match.ResourceRules) > 0 && !slices.ContainsFunc(match.ResourceRules, fits) {
		var reasons []string
		for i, rule := range match.ResourceRules {
			reasons = append(reasons, fmt.Sprintf("%s.resourceRules[%d] %s", field, i, ruleMiss(rules.candidates[0], r.request.Name, rule)))
		}
		return strings.Join(reasons, "; ")
	}
	m := rules.forBinding(match)
	if len(m.objects) > 0 && !selectsObject(m.objects, r.object) && !selectsObject(m.objects, r.oldObject) {
		return field + ".objectSelector " + unmet(m.objects, labelsOf(r.object))
	}
	if len(m.namespaces) > 0 {
		if selected, err := r.selectsNamespace(m.namespaces); !selected && !errors.Is(err, errUndefined) {
			labels, _ := r.namespaceLabels()
			return field + ".namespaceSelector " + unmet(m.namespaces, labels)
		}
	}
	return ""
}

// ruleMiss names the first field of a rule that turns the request away, by opening all the others.
func ruleMiss(sent match.Target, name string, rule admissionregistrationv1.NamedRuleWithOperations) string {
	all := []string{"*"}
	var probe admissionregistrationv1.NamedRuleWithOperations
	probe.Operations, probe.APIGroups, probe.APIVersions, probe.Resources = []admissionregistrationv1.OperationType{"*"}, all, all, []string{"*/*"}
	probe.Resources = rule.Resources
	if !sent.Matches(probe) {
		return fmt.Sprintf("has resources %q, not %q", rule.Resources, strings.TrimSuffix(sent.Resource+"/"+sent.Subresource, "/"))
	}
	probe.APIGroups = rule.APIGroups
	if !sent.Matches(probe) {
		return fmt.Sprintf("has apiGroups %q, not %q", rule.APIGroups, sent.Group)
	}
	probe.Operations = rule.Operations
	if !sent.Matches(probe) {
		return fmt.Sprintf("has operations %q, not %q", rule.Operations, sent.Operation)
	}
	probe.Scope = rule.Scope
	if !sent.Matches(probe) {
		return fmt.Sprintf("has scope %s", *rule.Scope)
	}
	if len(rule.ResourceNames) > 0 && !slices.Contains(rule.ResourceNames, name) {
		return fmt.Sprintf("has resourceNames %q, not %q", rule.ResourceNames, name)
	}
	return fmt.Sprintf("has apiVersions %q, not %q", rule.APIVersions, sent.Version)
}

func unmet(s selector, labels *values.Map) string {
	for i := range s {
		if s[i : i+1].matches(labels) {
			continue
		}
		if value, ok := labels.Text(s[i].Key()); ok {
			return fmt.Sprintf("needs %s, but the label is %q", &s[i], value)
		}
		return fmt.Sprintf("needs %s, but there is no such label", &s[i])
	}
	return "needs an object with metadata"
}

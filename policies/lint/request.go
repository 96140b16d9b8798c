package lint

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

type resourceRule = admissionregistrationv1.NamedRuleWithOperations

var anything = []string{"*"}

// request is a kind of admission request. One for an unknown resource has no body, and may have * in its names.
type request struct {
	resource    schema.GroupVersionResource
	subresource string
	operation   admission.Operation
	clusterWide bool
	body        *kinds.Kind
}

func (r request) resourceName() string {
	return strings.TrimSuffix(r.resource.Resource+"/"+r.subresource, "/")
}

// kindName says what the object is, for a message.
func (r request) kindName() string {
	if r.body == nil {
		return "the object"
	}
	return r.body.Kind
}

func (r request) matches(rule resourceRule) bool {
	namespace := "default"
	if r.clusterWide {
		namespace = ""
	}
	attributes := admission.NewAttributesRecord(
		nil, nil, schema.GroupVersionKind{}, namespace, "", r.resource, r.subresource, r.operation, nil, false, nil)
	return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: attributes}).Matches()
}

// passes says whether the rules of a policy or binding let r through, at this version or an equivalent one.
func (r request) passes(match *admissionregistrationv1.MatchResources) bool {
	if match == nil {
		return true
	}
	includes := func(rule resourceRule) bool {
		rule.APIVersions = anything
		return r.matches(rule)
	}
	excludes := func(rule resourceRule) bool { return len(rule.ResourceNames) == 0 && includes(rule) }
	return !slices.ContainsFunc(match.ExcludeResourceRules, excludes) &&
		(len(match.ResourceRules) == 0 || slices.ContainsFunc(match.ResourceRules, includes))
}

// requests lists what reaches the policy through at least one of its bindings.
func (g *group) requests() (reaching []request) {
	var matched []request
	for _, r := range g.catalog.requests {
		if slices.ContainsFunc(g.policy.Match.ResourceRules, r.matches) {
			matched = append(matched, r)
		}
	}
	for _, rule := range g.policy.Match.ResourceRules {
		matched = append(matched, unknownRequests(rule, matched)...)
	}
	for _, r := range matched {
		bound := len(g.bindings) == 0 || slices.ContainsFunc(g.bindings, func(b *policies.Binding) bool { return r.passes(b.Match) })
		if bound && r.passes(g.policy.Match) && g.policy.Phase.Sees(r.operation) {
			reaching = append(reaching, r)
		}
	}
	return reaching
}

// unknownRequests stand for what a rule may match beside the known requests, such as a kind whose CRD is not given.
func unknownRequests(rule resourceRule, known []request) (unknown []request) {
	for _, name := range rule.Resources {
		one := rule
		one.Resources = []string{name}
		resource, subresource, _ := strings.Cut(name, "/")
		open := resource == "*" && rule.APIGroups[0] == "*"
		if !open && slices.ContainsFunc(known, func(r request) bool { return r.body != nil && r.matches(one) }) {
			continue
		}
		operations := writes
		if subresource == "*" {
			subresource = ""
		} else if subresource != "" {
			operations = []admission.Operation{admission.Update}
		}
		for _, operation := range operations {
			r := request{
				resource:    schema.GroupVersionResource{Group: rule.APIGroups[0], Version: rule.APIVersions[0], Resource: resource},
				subresource: subresource, operation: operation, clusterWide: *rule.Scope == admissionregistrationv1.ClusterScope,
			}
			if r.matches(one) {
				unknown = append(unknown, r)
			}
		}
	}
	return unknown
}

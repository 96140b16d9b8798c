package lint

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
)

type resourceRule = admissionregistrationv1.NamedRuleWithOperations

var anything = []string{"*"}

// request is a kind of admission request. One for an unknown resource has no body, and may have * in its names.
type request struct {
	match.Target
	body *kinds.Kind
}

func (r request) resourceName() string {
	return strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/")
}

// kindName says what the object is, for a message.
func (r request) kindName() string {
	if r.body == nil {
		return "the object"
	}
	return r.body.Kind
}

// requests lists what reaches the policy through at least one of its bindings.
func (g *group) requests() (matched []request) {
	for _, r := range g.catalog.requests {
		if slices.ContainsFunc(g.policy.Match.ResourceRules, r.Matches) {
			matched = append(matched, r)
		}
	}
	for _, rule := range g.policy.Match.ResourceRules {
		matched = append(matched, unknownRequests(rule, matched)...)
	}
	// A policy with no binding is judged as if it had one that narrows nothing.
	bindings := g.bindings
	if bindings == nil {
		bindings = []*policies.Binding{{}}
	}
	return slices.DeleteFunc(matched, func(r request) bool { return !r.InVersion(match.Any).Reaches(g.policy, bindings) })
}

// unknownRequests stand for what a rule may match beside the known requests, such as a kind whose CRD is not given.
func unknownRequests(rule resourceRule, known []request) (unknown []request) {
	for _, name := range rule.Resources {
		one := rule
		one.Resources = []string{name}
		resource, subresource, _ := strings.Cut(name, "/")
		open := resource == "*" && rule.APIGroups[0] == "*"
		if !open && slices.ContainsFunc(known, func(r request) bool { return r.body != nil && r.Matches(one) }) {
			continue
		}
		operations := writes
		if subresource == "*" {
			subresource = ""
		} else if subresource != "" {
			operations = []admissionv1.Operation{admissionv1.Update}
		}
		for _, operation := range operations {
			named := schema.GroupVersionResource{Group: rule.APIGroups[0], Version: rule.APIVersions[0], Resource: resource}
			r := request{Target: match.Request(named, subresource, string(operation), *rule.Scope != admissionregistrationv1.ClusterScope)}
			if r.Matches(one) {
				unknown = append(unknown, r)
			}
		}
	}
	return unknown
}

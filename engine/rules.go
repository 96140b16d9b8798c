package engine

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"github.com/celgate/celgate/policies/match"
)

func exempt(s Shape) bool {
	return match.Exempt.Covers(match.PodCreation.At(s.RequestResource))
}

// clause is a rule that matches a shape. All that is left to compare is the request's name.
type clause struct {
	names []string // none means any
	skips bool
	// needs is set when the policy wants the object in a version that we were not sent.
	needs *schema.GroupVersionResource
}

// ruleMatcher matches rules against one shape.
type ruleMatcher struct {
	shape Shape
	route Route
	// The client's resource comes first, and then its equivalents.
	candidates []admission.Attributes
	sent       admission.Attributes
}

func newRuleMatcher(shape Shape, route Route, versions Versions) *ruleMatcher {
	m := &ruleMatcher{shape: shape, route: route, sent: shape.attributes(shape.Resource)}
	if route == AsSent && shape.Resource != shape.RequestResource {
		m.route = AllPolicies // no other call will make up for what this one passes over
	}
	resources := slices.Concat([]schema.GroupVersionResource{shape.RequestResource}, versions.Equivalents(shape.RequestResource), []schema.GroupVersionResource{shape.Resource})
	for i, resource := range resources {
		if slices.Index(resources, resource) == i {
			m.candidates = append(m.candidates, shape.attributes(resource))
		}
	}
	return m
}

// at gives a matcher for an operation on another resource of the same scope, which has no other versions.
func (m *ruleMatcher) at(resource schema.GroupVersionResource, operation string) *ruleMatcher {
	shape := Shape{Operation: operation, Resource: resource, RequestResource: resource, namespaced: m.shape.namespaced}
	return &ruleMatcher{shape: shape, candidates: []admission.Attributes{shape.attributes(resource)}}
}

func (s Shape) attributes(resource schema.GroupVersionResource) admission.Attributes {
	namespace := ""
	if s.namespaced {
		namespace = "some"
	}
	return admission.NewAttributesRecord(nil, nil, s.RequestKind, namespace, "", resource, s.SubResource, admission.Operation(s.Operation), nil, false, nil)
}

type ruleList = []admissionregistrationv1.NamedRuleWithOperations

func ruleMatches(rule admissionregistrationv1.NamedRuleWithOperations, a admission.Attributes) bool {
	return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: a}).Matches()
}

func equivalent(match *admissionregistrationv1.MatchResources) bool {
	return match.MatchPolicy != nil && *match.MatchPolicy == admissionregistrationv1.Equivalent
}

// clauses lists the matches in Kubernetes' order: each rule exactly, and then each rule against the equivalents.
func (m *ruleMatcher) clauses(list ruleList, equivalent bool, outcome func(schema.GroupVersionResource) clause) (found []clause) {
	rounds := [][]admission.Attributes{m.candidates[:1]}
	if equivalent {
		rounds = append(rounds, m.candidates[1:])
	}
	for _, candidates := range rounds {
		for _, rule := range list {
			for _, a := range candidates {
				if ruleMatches(rule, a) {
					c := outcome(a.GetResource())
					c.names = rule.ResourceNames
					found = append(found, c)
				}
			}
		}
	}
	return found
}

func (m *ruleMatcher) matcher(match *admissionregistrationv1.MatchResources, outcome func(schema.GroupVersionResource) clause) matcher {
	clauses := m.clauses(match.ExcludeResourceRules, equivalent(match), func(schema.GroupVersionResource) clause { return clause{skips: true} })
	if len(match.ResourceRules) == 0 {
		clauses = append(clauses, clause{})
	}
	clauses = append(clauses, m.clauses(match.ResourceRules, equivalent(match), outcome)...)
	if last := slices.IndexFunc(clauses, func(c clause) bool { return len(c.names) == 0 }); last >= 0 {
		clauses = clauses[:last+1]
	}
	if !slices.ContainsFunc(clauses, func(c clause) bool { return !c.skips }) {
		return matcher{}
	}
	out := matcher{clauses: clauses, objects: newSelector(match.ObjectSelector)}
	// A namespace selector passes every cluster-scoped object but a Namespace.
	if m.shape.hasNamespaceLabels() {
		out.namespaces = newSelector(match.NamespaceSelector)
	}
	return out
}

func (m *ruleMatcher) forBinding(match *admissionregistrationv1.MatchResources) matcher {
	if match == nil {
		return matcher{clauses: []clause{{}}}
	}
	return m.matcher(match, anyVersion)
}

func anyVersion(schema.GroupVersionResource) clause { return clause{} }

// forPolicy also looks at the version that a policy's rule picks, which is the one that its expressions are written for.
func (m *ruleMatcher) forPolicy(match *admissionregistrationv1.MatchResources) matcher {
	return m.matcher(match, func(picked schema.GroupVersionResource) clause {
		switch {
		case m.route == Converted:
			return clause{skips: picked != m.shape.Resource || picked == m.shape.RequestResource}
		case picked == m.shape.Resource:
			return clause{}
		case m.route == AsSent:
			return clause{skips: true}
		case equivalent(match) && slices.ContainsFunc(match.ResourceRules, func(r admissionregistrationv1.NamedRuleWithOperations) bool { return ruleMatches(r, m.sent) }):
			return clause{} // it is written for this version too
		}
		return clause{needs: &picked}
	})
}

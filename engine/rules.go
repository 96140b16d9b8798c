package engine

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/match"
)

// clause is a rule that matches a shape. All that is left to compare is the request's name.
type clause struct {
	names []string // An empty list matches any name.
	skips bool
	// needs is set when the policy wants the object in a version that we were not sent.
	needs *schema.GroupVersionResource
}

// ruleMatcher matches rules against one shape.
type ruleMatcher struct {
	shape Shape
	route Route
	// The client's resource comes first, and then its equivalents.
	candidates []match.Target
	sent       match.Target
}

func newRuleMatcher(shape Shape, route Route, versions Versions) *ruleMatcher {
	m := &ruleMatcher{shape: shape, route: route, sent: shape.target(shape.Resource)}
	if route == AsSent && shape.Resource != shape.RequestResource {
		m.route = AllPolicies // No other call will make up for what this one passes over.
	}
	resources := slices.Concat([]schema.GroupVersionResource{shape.RequestResource}, versions.Equivalents(shape.RequestResource), []schema.GroupVersionResource{shape.Resource})
	for i, resource := range resources {
		if slices.Index(resources, resource) == i {
			m.candidates = append(m.candidates, shape.target(resource))
		}
	}
	return m
}

// at gives a matcher for an operation on another resource of the same scope, which has no other versions.
func (m *ruleMatcher) at(resource schema.GroupVersionResource, operation string) *ruleMatcher {
	shape := Shape{Operation: operation, Resource: resource, RequestResource: resource, namespaced: m.shape.namespaced}
	return &ruleMatcher{shape: shape, candidates: []match.Target{shape.target(resource)}}
}

func (s Shape) target(resource schema.GroupVersionResource) match.Target {
	return match.Request(resource, s.SubResource, s.Operation, s.namespaced)
}

type ruleList = []admissionregistrationv1.NamedRuleWithOperations

// clauses lists the matches in Kubernetes' order: each rule exactly, and then each rule against the equivalents.
func (m *ruleMatcher) clauses(list ruleList, resources *admissionregistrationv1.MatchResources, clauseFor func(schema.GroupVersionResource) clause) (found []clause) {
	rounds := [][]match.Target{m.candidates[:1]}
	if match.IsEquivalent(resources) {
		rounds = append(rounds, m.candidates[1:])
	}
	for _, candidates := range rounds {
		for _, rule := range list {
			for _, a := range candidates {
				if a.Matches(rule) {
					c := clauseFor(a.GroupVersionResource())
					c.names = rule.ResourceNames
					found = append(found, c)
				}
			}
		}
	}
	return found
}

func (m *ruleMatcher) matcher(resources *admissionregistrationv1.MatchResources, clauseFor func(schema.GroupVersionResource) clause) matcher {
	clauses := m.clauses(resources.ExcludeResourceRules, resources, func(schema.GroupVersionResource) clause { return clause{skips: true} })
	if len(resources.ResourceRules) == 0 {
		clauses = append(clauses, clause{})
	}
	clauses = append(clauses, m.clauses(resources.ResourceRules, resources, clauseFor)...)
	if last := slices.IndexFunc(clauses, func(c clause) bool { return len(c.names) == 0 }); last >= 0 {
		clauses = clauses[:last+1]
	}
	if !slices.ContainsFunc(clauses, func(c clause) bool { return !c.skips }) {
		return matcher{}
	}
	out := matcher{clauses: clauses, objects: newSelector(resources.ObjectSelector)}
	// A namespace selector passes every cluster-scoped object but a Namespace.
	if m.shape.hasNamespaceLabels() {
		out.namespaces = newSelector(resources.NamespaceSelector)
	}
	return out
}

func (m *ruleMatcher) forBinding(resources *admissionregistrationv1.MatchResources) matcher {
	if resources == nil {
		return matcher{clauses: []clause{{}}}
	}
	return m.matcher(resources, anyVersion)
}

func anyVersion(schema.GroupVersionResource) clause { return clause{} }

// forPolicy also looks at the version that a policy's rule picks, which is the one that its expressions are written for.
func (m *ruleMatcher) forPolicy(resources *admissionregistrationv1.MatchResources) matcher {
	return m.matcher(resources, func(picked schema.GroupVersionResource) clause {
		switch {
		case m.route == Converted:
			return clause{skips: picked != m.shape.Resource || picked == m.shape.RequestResource}
		case picked == m.shape.Resource:
			return clause{}
		case m.route == AsSent:
			return clause{skips: true}
		case match.IsEquivalent(resources) && slices.ContainsFunc(resources.ResourceRules, m.sent.Matches):
			return clause{} // It is written for this version too.
		}
		return clause{needs: &picked}
	})
}

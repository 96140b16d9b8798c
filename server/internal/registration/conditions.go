package registration

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies/match"
)

// rulesPerCondition keeps an expression far below CEL's limits.
const rulesPerCondition = 20

const isNamespaced = `(request.?namespace.orValue("") != "" && !(request.resource.group == "" && request.resource.resource == "namespaces"))`

// avoiding gives matchConditions that turn away the requests in the holes. Rules alone cannot subtract from a wildcard.
func avoiding(holes match.Set) []v1.MatchCondition {
	var conditions []v1.MatchCondition
	for rules := range slices.Chunk(holes.Rules(), rulesPerCondition) {
		var clauses []string
		for _, rule := range rules {
			clauses = append(clauses, "!("+matching(rule)+")")
		}
		conditions = append(conditions, v1.MatchCondition{
			Name:       fmt.Sprintf("not-taken-elsewhere-%d", len(conditions)+1),
			Expression: strings.Join(clauses, " &&\n"),
		})
	}
	return conditions
}

// matching writes one of the rules of a match.Set in CEL.
func matching(rule v1.RuleWithOperations) string {
	bySubresource := map[string][]string{}
	for _, path := range rule.Resources {
		resource, subresource, _ := strings.Cut(path, "/")
		bySubresource[subresource] = append(bySubresource[subresource], resource)
	}
	var alternatives []string
	for _, subresource := range slices.Sorted(maps.Keys(bySubresource)) {
		alternatives = append(alternatives, allOf(isOneOf("request.resource.resource", bySubresource[subresource]), equals(`request.?subResource.orValue("")`, subresource)))
	}
	scopes := map[v1.ScopeType]string{v1.AllScopes: "true", v1.NamespacedScope: isNamespaced, v1.ClusterScope: "!" + isNamespaced}
	return allOf(
		equals("request.resource.group", rule.APIGroups[0]),
		equals("request.resource.version", rule.APIVersions[0]),
		"("+strings.Join(alternatives, " || ")+")",
		"request.operation in "+list(rule.Operations),
		scopes[*rule.Scope],
	)
}

// needsConverting gives the matchCondition that the client used a name which policies do not take as sent.
// It lists the versions that they do take, so it holds for one that a CRD gains later.
func needsConverting(to conversion, unconverted []string) v1.MatchCondition {
	expression := "!(request.requestResource.version in " + list(append([]string{to.Version}, unconverted...)) + ")"
	if to.Group != match.Any {
		expression = "request.requestResource.group != " + strconv.Quote(to.Group)
	}
	return v1.MatchCondition{Name: "sent-in-another-version", Expression: expression}
}

func equals(field, value string) string {
	if value == match.Any {
		return "true"
	}
	return field + " == " + strconv.Quote(value)
}

func isOneOf(field string, values []string) string {
	if len(values) == 1 {
		return equals(field, values[0])
	}
	return field + " in " + list(values)
}

func list[Text ~string](values []Text) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(string(value))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func allOf(clauses ...string) string {
	clauses = slices.DeleteFunc(clauses, func(clause string) bool { return clause == "true" })
	if len(clauses) == 0 {
		return "true"
	}
	return strings.Join(clauses, " && ")
}

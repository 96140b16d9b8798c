package registration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rulesPerCondition keeps an expression far below CEL's limit on length.
const rulesPerCondition = 50

const isNamespaced = `(request.?namespace.orValue("") != "" && !(request.resource.group == "" && request.resource.resource == "namespaces"))`

// avoiding gives matchConditions that turn away the requests in the holes. Rules alone cannot subtract from a wildcard.
func avoiding(holes targetSet) []v1.MatchCondition {
	var conditions []v1.MatchCondition
	for rules := range slices.Chunk(rulesOf(holes), rulesPerCondition) {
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

// sparing gives the matchCondition that lets the owner and its binding be deleted, if the targets could prevent that.
func sparing(owner string, targets targetSet) []v1.MatchCondition {
	for t := range uninstallTargets {
		if owner != "" && len(targets.intersect(t)) > 0 {
			return []v1.MatchCondition{{
				Name:       "not-an-uninstall",
				Expression: "!(" + allOf(equals(`request.?name.orValue("")`, owner), matching(rulesOf(uninstallTargets)[0])) + ")",
			}}
		}
	}
	return nil
}

// matching writes one of rulesOf's rules in CEL.
func matching(rule v1.RuleWithOperations) string {
	var resources, operations []string
	for _, path := range rule.Resources {
		resource, subresource, _ := strings.Cut(path, "/")
		resources = append(resources, allOf(equals("request.resource.resource", resource), equals(`request.?subResource.orValue("")`, subresource)))
	}
	for _, operation := range rule.Operations {
		operations = append(operations, strconv.Quote(string(operation)))
	}
	scopes := map[v1.ScopeType]string{v1.AllScopes: "true", v1.NamespacedScope: isNamespaced, v1.ClusterScope: "!" + isNamespaced}
	return allOf(
		equals("request.resource.group", rule.APIGroups[0]),
		equals("request.resource.version", rule.APIVersions[0]),
		"("+strings.Join(resources, " || ")+")",
		"request.operation in ["+strings.Join(operations, ", ")+"]",
		scopes[*rule.Scope],
	)
}

// sentAs gives the matchCondition that the client used one of these names.
func sentAs(names []schema.GroupVersionResource) v1.MatchCondition {
	var clauses []string
	for _, name := range names {
		clauses = append(clauses, allOf(equals("request.requestResource.group", name.Group), equals("request.requestResource.version", name.Version)))
	}
	return v1.MatchCondition{Name: "sent-in-another-version", Expression: strings.Join(clauses, " ||\n")}
}

func equals(field, value string) string {
	if value == wildcard {
		return "true"
	}
	return field + " == " + strconv.Quote(value)
}

func allOf(clauses ...string) string {
	if clauses = slices.DeleteFunc(clauses, func(clause string) bool { return clause == "true" }); len(clauses) == 0 {
		return "true"
	}
	return strings.Join(clauses, " && ")
}

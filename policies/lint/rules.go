package lint

import "slices"

// rule is one kind of advice. Users rely on its name.
type rule struct {
	name  string
	check func(*group) []advice
}

// ownRules look at one policy with its bindings and params, so their advice lasts until one of those changes.
var ownRules = []rule{
	{"unknown-field", unknownField},
	{"unknown-value", unknownValue},
	{"type-mismatch", typeMismatch},
	{"invalid-literal", invalidLiteral},
	{"constant-test", constantTest},
	{"unguarded-field", unguardedField},
	{"null-object", nullObject},
	{"namespace-in-condition", namespaceInCondition},
	{"plain-or-value", plainOrValue},
	{"unused-message", unusedMessage},
	{"quotes-secret", quotesSecret},
	{"invalid-patch", invalidPatch},
	{"missing-parent", missingParent},
	{"cannot-merge", cannotMerge},
	{"not-idempotent", notIdempotent},
	{"immutable-field", immutableField},
	{"fights-controller", fightsController},
	{"blocks-finalizers", blocksFinalizers},
	{"cost-limit", costLimit},
	{"unknown-resource", unknownResource},
	{"unknown-lookup", unknownLookup},
	{"never-matches", neverMatches},
	{"invalid-params", invalidParams},
	{"missing-param-key", missingParamKey},
	{"not-checked", notChecked},
}

// ensembleRules also look at the other policies and objects.
var ensembleRules = []rule{
	{"missed-containers", missedContainers},
	{"missing-params", missingParams},
	{"missing-binding", missingBinding},
	{"missing-policy", missingPolicy},
}

// Rules lists the names of all rules, in order.
func Rules() []string {
	names := []string{"expired-exception", "unknown-rule"}
	for _, r := range slices.Concat(ownRules, ensembleRules) {
		names = append(names, r.name)
	}
	return slices.Sorted(slices.Values(names))
}

package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/celgate/celgate/policies"
)

// IgnoreAnnotation lists, with commas, the rules that a policy switches off.
const IgnoreAnnotation = "celgate.dev/lint-ignore"

// rule is one kind of advice. Users rely on its name.
type rule struct {
	name  string
	check func(*group) []advice
}

func allRules() []rule {
	return []rule{
		{"unknown-field", unknownField},
		{"type-mismatch", typeMismatch},
		{"unguarded-field", unguardedField},
		{"null-object", nullObject},
		{"namespace-in-condition", namespaceInCondition},
		{"plain-or-value", plainOrValue},
		{"missed-containers", missedContainers},
		{"not-idempotent", notIdempotent},
		{"blocks-finalizers", blocksFinalizers},
		{"cost-limit", costLimit},
		{"unknown-resource", unknownResource},
		{"missing-binding", missingBinding},
		{"missing-policy", missingPolicy},
		{"unknown-rule", unknownRule},
		{"not-checked", notChecked},
	}
}

// place is a field of a policy or binding, and a byte offset within the field's text.
type place struct {
	field  string
	offset int
}

func wholeField(path string) place { return place{path, policies.WholeField} }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.field, other.field), cmp.Compare(p.offset, other.offset))
}

type advice struct {
	place
	message string
	subject policies.Subject // It is the group's policy, unless a rule sets it.
	rule    string
}

func adviceAt(at place, format string, args ...any) advice {
	return advice{place: at, message: fmt.Sprintf(format, args...)}
}

// group is a policy and its bindings: what a rule judges.
type group struct {
	policy   *policies.Policy // It is nil when only the bindings are there.
	bindings []*policies.Binding
	catalog  *catalog
	// complete says that no other policies or bindings exist.
	complete    bool
	policyNames map[policies.Phase][]string

	notes
}

func groupByPolicy(set policies.Set) (groups []group) {
	names := map[policies.Phase][]string{}
	for _, policy := range set.Policies {
		names[policy.Phase] = append(names[policy.Phase], policy.Name)
		groups = append(groups, group{policy: policy.Policy, bindings: policy.Bindings})
	}
	for _, binding := range set.Bindings {
		if set.Find(binding.PolicyID()) == nil {
			groups = append(groups, group{bindings: []*policies.Binding{binding}, policyNames: names})
		}
	}
	return groups
}

// advise gives at most one piece of advice for each rule and place, however many kinds of request lead to it.
func (g *group) advise() (all []advice) {
	if g.policy != nil {
		g.notes = analyze(g)
	}
	ignored := g.ignoredRules()
	for _, r := range allRules() {
		if slices.Contains(ignored, r.name) {
			continue
		}
		given := map[advice]bool{}
		for _, a := range r.check(g) {
			a.rule = r.name
			if a.subject == nil {
				a.subject = g.policy
			}
			if key := (advice{place: a.place, subject: a.subject}); !given[key] {
				given[key] = true
				all = append(all, a)
			}
		}
	}
	return all
}

func (g *group) ignoredRules() []string {
	if g.policy == nil {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(g.policy.Annotations[IgnoreAnnotation], ",", " "))
}

// didYouMean ends a message with the likely spelling of word, or else with the fallback.
func didYouMean(word string, candidates []string, fallback string) string {
	return cmp.Or(strings.TrimPrefix(policies.Suggest(word, candidates), "; "), fallback)
}

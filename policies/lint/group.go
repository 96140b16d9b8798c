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
	message  string
	subject  policies.Subject // It is the group's policy, unless a rule sets it.
	rule     string
	severity policies.Severity // It is Warning, unless a rule sets it.
}

func adviceAt(at place, format string, args ...any) advice {
	return advice{place: at, message: fmt.Sprintf(format, args...)}
}

// asInfo marks advice about what may well be meant.
func (a advice) asInfo() advice {
	a.severity = policies.Info
	return a
}

// about moves advice from the policy to one of its bindings.
func (a advice) about(subject policies.Subject) advice {
	a.subject = subject
	return a
}

// group is a policy, its bindings and their params: what a rule judges.
type group struct {
	policy   *policies.Policy // It is nil when only the bindings are there.
	bindings []*policies.Binding
	params   []policies.Object
	catalog  *catalog
	ensemble *ensemble

	notes
	// own is the advice of ownRules, once judged is set.
	own    []advice
	judged bool
}

// ensemble is all that is checked together.
type ensemble struct {
	policies.Set
	groups  []*group
	objects paramIndex
	// complete says that no other policies or bindings exist.
	complete bool
	madeUp   map[containerField]bool
}

func groupByPolicy(set policies.Set, objects paramIndex) (groups []*group) {
	for _, policy := range set.Policies {
		groups = append(groups, &group{policy: policy.Policy, bindings: policy.Bindings, params: objects.foundBy(policy)})
	}
	for _, binding := range set.Bindings {
		if set.Find(binding.PolicyID()) == nil {
			groups = append(groups, &group{bindings: []*policies.Binding{binding}})
		}
	}
	return groups
}

// isLike reports whether an earlier group, which may be nil, would get the same advice from ownRules.
func (g *group) isLike(other *group) bool {
	// A generator's binding is made anew by each load, and narrows nothing.
	return g != nil && g.policy != nil && g.catalog == other.catalog && slices.EqualFunc(g.params, other.params, sameObject) &&
		(g.policy.Phase == policies.Generating || slices.Equal(g.bindings, other.bindings))
}

func (g *group) advise() []advice {
	if !g.judged {
		g.own, g.judged = g.apply(append(slices.Clip(ownRules), rule{"unknown-rule", unknownRule})), true
	}
	return slices.Concat(g.own, g.apply(ensembleRules))
}

// apply gives at most one piece of advice for each rule and place, however many kinds of request lead to it.
func (g *group) apply(rules []rule) (all []advice) {
	ignored := g.ignoredRules()
	for _, r := range rules {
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
	return splitNames(g.policy.Annotations[IgnoreAnnotation])
}

func splitNames(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// didYouMean ends a message with the likely spelling of word, or else with the fallback.
func didYouMean(word string, candidates []string, fallback string) string {
	return cmp.Or(strings.TrimPrefix(policies.Suggest(word, candidates), "; "), fallback)
}

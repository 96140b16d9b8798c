package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// matchField is the matchConstraints of a policy or the matchResources of a binding.
type matchField struct {
	*admissionregistrationv1.MatchResources
	subject policies.Subject
	field   string
}

func (g *group) allMatches() (all []matchField) {
	if g.policy != nil {
		all = append(all, matchField{g.policy.Match, g.policy, "spec.matchConstraints"})
	}
	for _, binding := range g.bindings {
		if binding.Match != nil {
			all = append(all, matchField{binding.Match, binding, "spec.matchResources"})
		}
	}
	return all
}

// unknownResource finds a rule that no request can match. A group that we do not know may be a CRD's, and is trusted.
func unknownResource(g *group) (all []advice) {
	for _, m := range g.allMatches() {
		check := func(list string, rules []resourceRule) {
			for i, rule := range rules {
				for j, name := range rule.Resources {
					if message := g.catalog.whyUnmatched(rule, name); message != "" {
						at := wholeField(fmt.Sprintf("%s.%s[%d].resources[%d]", m.field, list, i, j))
						all = append(all, advice{place: at, message: message, subject: m.subject})
					}
				}
			}
		}
		check("resourceRules", m.ResourceRules)
		check("excludeResourceRules", m.ExcludeResourceRules)
	}
	return all
}

// whyUnmatched widens the rule one part at a time to find the part at fault. It returns "" when none is.
func (c *catalog) whyUnmatched(rule resourceRule, name string) string {
	rule.Resources = []string{name}
	if len(c.matching(rule)) > 0 || strings.HasPrefix(name, "*") {
		return ""
	}
	for _, kind := range kinds.Builtin().All() {
		if kind.Resource == name && slices.Contains(rule.APIGroups, kind.Group) && slices.Contains(rule.APIVersions, kind.Version) && kind.Introduced() > c.version.Minor() {
			return fmt.Sprintf("Kubernetes %s does not serve %s at %s; that came in 1.%d", c.version, name, kind.Version, kind.Introduced())
		}
	}
	// A group with no built-in kinds may have more than the CRDs that were given.
	closed := !slices.ContainsFunc(rule.APIGroups, func(group string) bool { return !kinds.IsClosedGroup(group) })
	rule.Scope = nil
	if len(c.matching(rule)) > 0 {
		return onlyIf(closed, fmt.Sprintf("the rule's scope leaves out %s; remove the scope", name))
	}
	rule.Operations = []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll}
	if found := c.matching(rule); len(found) > 0 {
		return fmt.Sprintf("%s is never requested with these operations; add %s", name, found[0].Operation)
	}
	rule.APIVersions = anything
	if found := c.matching(rule); len(found) > 0 {
		return fmt.Sprintf("%s is not known at these apiVersions; add %q", name, found[0].Version)
	}
	elsewhere := rule
	elsewhere.APIGroups = anything
	if found := c.matching(elsewhere); len(found) > 0 {
		return onlyIf(closed, fmt.Sprintf("%s is not in these apiGroups; add %q", name, found[0].Group))
	}
	return c.whyUnknown(rule, name, closed)
}

func (c *catalog) whyUnknown(rule resourceRule, name string, closed bool) string {
	rule.Resources = []string{"*/*"}
	names, meant := sets.New[string](), ""
	for _, r := range c.matching(rule) {
		names.Insert(r.resourceName())
		if r.Subresource == "" && strings.EqualFold(name, r.body.Kind) {
			meant = r.resourceName()
		}
	}
	resource, _, isSubresource := strings.Cut(name, "/")
	if meant == "" && (closed || rule.APIGroups[0] != "*" && (!isSubresource || !names.Has(resource))) {
		meant = policies.Closest(name, sets.List(names))
		// The resources of one project often have long names that differ in a few letters.
		if !closed && levenshtein.ComputeDistance(strings.ToLower(name), meant) > 2 {
			meant = ""
		}
	}
	switch {
	case meant != "":
		return fmt.Sprintf("no resource %q is known in these apiGroups; did you mean %q?", name, meant)
	case name != strings.ToLower(name):
		return fmt.Sprintf("%q is not a resource name; use the plural in lower case", name)
	}
	return onlyIf(closed, fmt.Sprintf("admission sees no resource %q in these apiGroups; take the name and group from kubectl api-resources", name))
}

func (c *catalog) matching(rule resourceRule) (found []request) {
	for _, r := range c.requests {
		if r.Matches(rule) {
			found = append(found, r)
		}
	}
	return found
}

func onlyIf(certain bool, message string) string {
	if certain {
		return message
	}
	return ""
}

package migrate

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies/kinds"
)

const ephemeralContainers = "pods/ephemeralcontainers"

// ruleResource is a resource as a rule names it: any part may be "*", and resource may end in a subresource.
type ruleResource struct{ group, version, resource string }

func (t ruleResource) rule(operations []v1.OperationType) v1.NamedRuleWithOperations {
	rule := v1.Rule{APIGroups: []string{t.group}, APIVersions: []string{t.version}, Resources: []string{t.resource}}
	return v1.NamedRuleWithOperations{RuleWithOperations: v1.RuleWithOperations{Operations: operations, Rule: rule}}
}

// kindSelector is [[GROUP/]VERSION/]KIND, and then a subresource after a slash or a dot.
var kindSelector = regexp.MustCompile(`^(?:(?:([^/]*)/)?(v\d[^/]*|\*)/)?([A-Z*][^/.]*)(?:[/.]([^/]+))?$`)

// resolveKinds finds the resources of the kinds that a filter names.
func resolveKinds(selectors []string, registry *kinds.Registry) (all []ruleResource, err error) {
	for _, selector := range selectors {
		found := resolveKind(selector, registry)
		if len(found) == 0 {
			return nil, fmt.Errorf("the resource of kind %q is unknown: add its CustomResourceDefinition to the input", selector)
		}
		for _, t := range found {
			if !slices.Contains(all, t) {
				all = append(all, t)
			}
		}
	}
	return all, nil
}

func resolveKind(selector string, registry *kinds.Registry) (found []ruleResource) {
	if selector == "*/*" {
		return []ruleResource{{"*", "*", "*/*"}}
	}
	parts := kindSelector.FindStringSubmatch(selector)
	if parts == nil {
		return nil
	}
	group, version, kind, subresource := cmp.Or(parts[1], "*"), cmp.Or(parts[2], "*"), parts[3], parts[4]
	if kind == "*" {
		return []ruleResource{{group, version, path.Join(kind, subresource)}}
	}
	for _, k := range registry.All() {
		if k.Resource != "" && matchesGlob(group, k.Group) && matchesGlob(version, k.Version) && matchesGlob(kind, k.Kind) {
			t := ruleResource{k.Group, version, path.Join(k.Resource, subresource)}
			if strings.Contains(version, "*") && version != "*" {
				t.version = k.Version
			}
			found = append(found, t)
			if t.group == "" && t.resource == "pods" { // Kyverno takes a Pod to include them.
				found = append(found, ruleResource{t.group, t.version, ephemeralContainers})
			}
		}
	}
	return found
}

func matchesGlob(pattern, text string) bool {
	return regexp.MustCompile(globToRegexp(pattern)).MatchString(text)
}

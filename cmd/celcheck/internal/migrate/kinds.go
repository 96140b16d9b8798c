package migrate

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
)

const ephemeralContainers = "pods/ephemeralcontainers"

// ruleResource is a resource as a rule names it: any part may be "*", and resource may end in a subresource.
type ruleResource struct {
	group, version, resource string
	// kind is that of the resource itself. Where the resource is "*" and the kind is not, a condition must test it.
	kind string
}

func (r ruleResource) rule(operations []v1.OperationType) v1.NamedRuleWithOperations {
	rule := v1.Rule{APIGroups: []string{r.group}, APIVersions: []string{r.version}, Resources: []string{r.resource}}
	return v1.NamedRuleWithOperations{RuleWithOperations: v1.RuleWithOperations{Operations: operations, Rule: rule}}
}

func (r ruleResource) subresource() string {
	_, subresource, _ := strings.Cut(r.resource, "/")
	return subresource
}

func (r ruleResource) needsKindTest() bool { return r.resource == "*" && r.kind != "*" }

// builtinSubresource gives what Kubernetes has under this name, if anything.
func (r ruleResource) builtinSubresource() (kinds.Subresource, bool) {
	resource, name, _ := strings.Cut(r.resource, "/")
	i := slices.IndexFunc(kinds.Subresources, func(s kinds.Subresource) bool { return s.Name == name && slices.Contains(s.Resources, resource) })
	if i < 0 {
		return kinds.Subresource{}, false
	}
	return kinds.Subresources[i], true
}

// takes reports whether a request for the resource can have an operation.
func (r ruleResource) takes(operation v1.OperationType) bool {
	if known, exists := r.builtinSubresource(); exists {
		return string(known.Operation) == string(operation)
	}
	if r.subresource() == "status" {
		return operation == v1.Update
	}
	return r.subresource() != "" || operation != v1.Connect
}

// bodies gives the kinds that a request for the resource holds. A nil one is any kind.
func (r ruleResource) bodies(registry *kinds.Registry) (found []*kinds.Kind) {
	if r.needsKindTest() {
		unknown, _ := kinds.Schemaless(schema.GroupVersionKind{Group: r.group, Version: "v1", Kind: r.kind}, "unknown")
		if unknown != nil {
			unknown.Namespaced = false
		}
		return []*kinds.Kind{unknown}
	}
	known, isBuiltin := r.builtinSubresource()
	for _, k := range registry.All() {
		isOwn := k.Group == r.group && k.Kind == r.kind && matchesWildcard(r.version, k.Version) && (isBuiltin || r.subresource() == "" || r.subresource() == "status")
		if known.Body == "" && isOwn || k.Kind == known.Body && r.kind != "Node" {
			found = append(found, k)
		}
	}
	if found == nil {
		return []*kinds.Kind{nil}
	}
	return found
}

// kindSelector is how Kyverno names kinds. Any part may have wildcards.
type kindSelector struct{ group, version, kind, subresource string }

// coreGroup names the group that has no name.
const coreGroup = "core"

// kindSyntax is [[GROUP/]VERSION/]KIND, and then a subresource after a slash or a dot.
var kindSyntax = regexp.MustCompile(`^(?:(?:([^/]*)/)?(v\d[^/]*|\*)/)?([A-Za-z*?][^/.]*)(?:[/.]([^/]+))?$`)

func parseKind(text string) kindSelector {
	parts := kindSyntax.FindStringSubmatch(text)
	switch {
	case text == "*/*":
		return kindSelector{"*", "*", "*", "*"}
	case parts == nil:
		return kindSelector{kind: text}
	case parts[1] == "" && parts[2] == "*" && parts[3] == strings.ToLower(parts[3]):
		return kindSelector{"*", "*", "*", parts[3]}
	}
	if parts[1] == coreGroup {
		return kindSelector{"", parts[2], parts[3], parts[4]}
	}
	return kindSelector{cmp.Or(parts[1], "*"), cmp.Or(parts[2], "*"), parts[3], parts[4]}
}

// resolveKinds finds the resources of the kinds that a filter names.
func resolveKinds(selectors []string, registry *kinds.Registry) (all []ruleResource, err error) {
	for _, selector := range selectors {
		found := parseKind(selector).resolve(registry)
		if len(found) == 0 {
			return nil, fmt.Errorf("the resource of kind %q is unknown: add its CustomResourceDefinition to the input, or name its group", selector)
		}
		for _, r := range found {
			if !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

func (s kindSelector) resolve(registry *kinds.Registry) (found []ruleResource) {
	if s.kind == "*" {
		return []ruleResource{{s.group, s.version, path.Join(s.kind, s.subresource), s.kind}}
	}
	for _, k := range registry.All() {
		if k.Resource != "" && matchesWildcard(s.kind, k.Kind) && matchesWildcard(s.group, k.Group) && matchesWildcard(s.version, k.Version) {
			r := ruleResource{k.Group, s.version, path.Join(k.Resource, s.subresource), k.Kind}
			if hasWildcard(s.version) && s.version != "*" {
				r.version = k.Version
			}
			found = append(found, r)
			if r.group == "" && r.resource == "pods" { // Kyverno takes a Pod to include them.
				found = append(found, ruleResource{r.group, r.version, ephemeralContainers, r.kind})
			}
		}
	}
	// The plural of an unknown kind cannot be guessed, but its group can be matched as a whole.
	if found == nil && s.group != "" && s.subresource == "" && !hasWildcard(s.group) && (s.version == "*" || !hasWildcard(s.version)) {
		return []ruleResource{{s.group, s.version, "*", s.kind}}
	}
	return found
}

// mergeRules joins neighbours that differ only in their resources.
func mergeRules(rules []v1.NamedRuleWithOperations) (merged []v1.NamedRuleWithOperations) {
	for _, rule := range rules {
		i := slices.IndexFunc(merged, func(other v1.NamedRuleWithOperations) bool {
			return slices.Equal(other.APIGroups, rule.APIGroups) && slices.Equal(other.APIVersions, rule.APIVersions) && slices.Equal(other.Operations, rule.Operations) &&
				(slices.Contains(other.Resources, rule.Resources[0]) || !hasWildcard(strings.Join(other.Resources, "")+rule.Resources[0]))
		})
		if i < 0 {
			merged = append(merged, rule)
		} else if !slices.Contains(merged[i].Resources, rule.Resources[0]) {
			merged[i].Resources = append(merged[i].Resources, rule.Resources[0])
		}
	}
	return merged
}

// Package match says which requests a policy can reach, going by its rules alone. Whatever depends on an object is left to the engine.
// It is not a stable API.
package match

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Any stands for every group, version, resource or subresource.
const Any = "*"

var (
	allOperations = []v1.OperationType{v1.Create, v1.Update, v1.Delete, v1.Connect}
	allScopes     = []v1.ScopeType{v1.ClusterScope, v1.NamespacedScope}
)

// Target is a rule with one value in each field. Operation and Scope are always spelled out,
// so that two targets can overlap only through a wildcard in the other four.
type Target struct {
	Group       string           `json:"group"`
	Version     string           `json:"version"`
	Resource    string           `json:"resource"`
	Subresource string           `json:"subresource"`
	Operation   v1.OperationType `json:"operation"`
	Scope       v1.ScopeType     `json:"scope"`
}

// TargetsOf splits a rule into its targets. A resource such as "/" matches no request, and has none.
func TargetsOf(rule v1.RuleWithOperations) []Target {
	operations, scopes := rule.Operations, allScopes
	if slices.Contains(operations, v1.OperationAll) {
		operations = allOperations
	}
	if rule.Scope != nil && *rule.Scope != v1.AllScopes {
		scopes = []v1.ScopeType{*rule.Scope}
	}
	var targets []Target
	for _, group := range rule.APIGroups {
		for _, version := range rule.APIVersions {
			for _, path := range rule.Resources {
				resource, subresource, _ := strings.Cut(path, "/")
				for _, operation := range operations {
					for _, scope := range scopes {
						targets = append(targets, Target{group, version, resource, subresource, operation, scope})
					}
				}
			}
		}
	}
	return slices.DeleteFunc(targets, func(t Target) bool { return t.Resource == "" })
}

// InGroup lists the targets of some resources in every version, operation and scope.
func InGroup(group string, resources ...string) []Target {
	return TargetsOf(v1.RuleWithOperations{
		Operations: allOperations,
		Rule:       v1.Rule{APIGroups: []string{group}, APIVersions: []string{Any}, Resources: resources},
	})
}

// HasWildcard reports whether the target stands for more than one sort of request.
func (t Target) HasWildcard() bool {
	return t.Group == Any || t.Version == Any || t.Resource == Any || t.Subresource == Any
}

// GroupVersionResource may hold wildcards.
func (t Target) GroupVersionResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: t.Group, Version: t.Version, Resource: t.Resource}
}

// At moves the target to another resource.
func (t Target) At(resource schema.GroupVersionResource) Target {
	t.Group, t.Version, t.Resource = resource.Group, resource.Version, resource.Resource
	return t
}

// InVersion moves the target to another version.
func (t Target) InVersion(version string) Target {
	t.Version = version
	return t
}

// Intersect gives the requests that both targets match, if there are any.
func (t Target) Intersect(other Target) (Target, bool) {
	if t.Operation != other.Operation || t.Scope != other.Scope {
		return Target{}, false
	}
	group, sameGroup := narrower(t.Group, other.Group)
	version, sameVersion := narrower(t.Version, other.Version)
	resource, sameResource := narrower(t.Resource, other.Resource)
	subresource, sameSubresource := narrower(t.Subresource, other.Subresource)
	return Target{group, version, resource, subresource, t.Operation, t.Scope}, sameGroup && sameVersion && sameResource && sameSubresource
}

func narrower(a, b string) (string, bool) {
	if a == Any {
		return b, true
	}
	return a, a == b || b == Any
}

// Covering yields every target that matches all that t does, t included.
func (t Target) Covering() iter.Seq[Target] {
	return func(yield func(Target) bool) {
		for _, group := range orAny(t.Group) {
			for _, version := range orAny(t.Version) {
				for _, resource := range orAny(t.Resource) {
					for _, subresource := range orAny(t.Subresource) {
						if !yield(Target{group, version, resource, subresource, t.Operation, t.Scope}) {
							return
						}
					}
				}
			}
		}
	}
}

func orAny(value string) []string {
	if value == Any {
		return []string{Any}
	}
	return []string{value, Any}
}

// Compare gives targets a stable order.
func (t Target) Compare(other Target) int {
	return cmp.Or(
		cmp.Compare(t.Group, other.Group), cmp.Compare(t.Version, other.Version),
		cmp.Compare(t.Resource, other.Resource), cmp.Compare(t.Subresource, other.Subresource),
		cmp.Compare(t.Operation, other.Operation), cmp.Compare(t.Scope, other.Scope),
	)
}

// Set is the requests that any of its targets matches.
type Set map[Target]bool

// NewSet joins lists of targets.
func NewSet(lists ...[]Target) Set {
	set := Set{}
	for _, t := range slices.Concat(lists...) {
		set[t] = true
	}
	return set
}

// Sorted lists the members in a stable order.
func (s Set) Sorted() []Target { return slices.SortedFunc(maps.Keys(s), Target.Compare) }

// Covers reports whether one member matches all that t does.
func (s Set) Covers(t Target) bool { return s[t] || s.coversStrictly(t) }

// coversStrictly reports whether a member other than t matches all that t does.
func (s Set) coversStrictly(t Target) bool {
	if len(s) == 0 {
		return false
	}
	for wider := range t.Covering() {
		if wider != t && s[wider] {
			return true
		}
	}
	return false
}

// Intersect gives the requests that both a member and t match.
func (s Set) Intersect(t Target) []Target {
	if s.Covers(t) {
		return []Target{t}
	}
	var parts []Target
	for member := range s {
		if part, overlaps := member.Intersect(t); overlaps {
			parts = append(parts, part)
		}
	}
	return parts
}

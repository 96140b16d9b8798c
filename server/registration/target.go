package registration

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const wildcard = "*"

var (
	allOperations = []v1.OperationType{v1.Create, v1.Update, v1.Delete, v1.Connect}
	allScopes     = []v1.ScopeType{v1.ClusterScope, v1.NamespacedScope}
)

// target is a rule with one value in each field. Operation and scope are always spelled out,
// so that two targets can overlap only through a wildcard in the other four.
type target struct {
	group, version, resource, subresource string
	operation                             v1.OperationType
	scope                                 v1.ScopeType
}

// targetsOf splits a rule into its targets.
func targetsOf(rule v1.RuleWithOperations) []target {
	operations, scopes := rule.Operations, allScopes
	if slices.Contains(operations, v1.OperationAll) {
		operations = allOperations
	}
	if rule.Scope != nil && *rule.Scope != v1.AllScopes {
		scopes = []v1.ScopeType{*rule.Scope}
	}
	var targets []target
	for _, group := range rule.APIGroups {
		for _, version := range rule.APIVersions {
			for _, path := range rule.Resources {
				resource, subresource, _ := strings.Cut(path, "/")
				for _, operation := range operations {
					for _, scope := range scopes {
						targets = append(targets, target{group, version, resource, subresource, operation, scope})
					}
				}
			}
		}
	}
	return targets
}

// targetsOfGroup lists the targets of some resources in every version, operation and scope.
func targetsOfGroup(group string, resources ...string) []target {
	return targetsOf(v1.RuleWithOperations{
		Operations: allOperations,
		Rule:       v1.Rule{APIGroups: []string{group}, APIVersions: []string{wildcard}, Resources: resources},
	})
}

func (t target) hasWildcard() bool {
	return t.group == wildcard || t.version == wildcard || t.resource == wildcard || t.subresource == wildcard
}

// at moves the target to another resource.
func (t target) at(resource schema.GroupVersionResource) target {
	t.group, t.version, t.resource = resource.Group, resource.Version, resource.Resource
	return t
}

// includes reports whether the target is about the resource.
func (t target) includes(resource schema.GroupVersionResource) bool {
	_, overlaps := t.intersect(t.at(resource))
	return overlaps
}

// intersect gives the requests that both targets match, if there are any.
func (t target) intersect(other target) (target, bool) {
	if t.operation != other.operation || t.scope != other.scope {
		return target{}, false
	}
	group, sameGroup := narrower(t.group, other.group)
	version, sameVersion := narrower(t.version, other.version)
	resource, sameResource := narrower(t.resource, other.resource)
	subresource, sameSubresource := narrower(t.subresource, other.subresource)
	return target{group, version, resource, subresource, t.operation, t.scope},
		sameGroup && sameVersion && sameResource && sameSubresource
}

func narrower(a, b string) (string, bool) {
	if a == wildcard {
		return b, true
	}
	return a, a == b || b == wildcard
}

// covering yields every target that matches all that t does, t included.
func (t target) covering() iter.Seq[target] {
	return func(yield func(target) bool) {
		for _, group := range orWildcard(t.group) {
			for _, version := range orWildcard(t.version) {
				for _, resource := range orWildcard(t.resource) {
					for _, subresource := range orWildcard(t.subresource) {
						if !yield(target{group, version, resource, subresource, t.operation, t.scope}) {
							return
						}
					}
				}
			}
		}
	}
}

func orWildcard(value string) []string {
	if value == wildcard {
		return []string{wildcard}
	}
	return []string{value, wildcard}
}

func compareTargets(a, b target) int {
	return cmp.Or(
		cmp.Compare(a.group, b.group), cmp.Compare(a.version, b.version),
		cmp.Compare(a.resource, b.resource), cmp.Compare(a.subresource, b.subresource),
		cmp.Compare(a.operation, b.operation), cmp.Compare(a.scope, b.scope),
	)
}

// targetSet is the requests that any of its targets matches.
type targetSet map[target]bool

func newTargetSet(lists ...[]target) targetSet {
	set := targetSet{}
	for _, t := range slices.Concat(lists...) {
		set[t] = true
	}
	return set
}

// covers reports whether one member matches all that t does.
func (s targetSet) covers(t target) bool {
	return s[t] || s.coversStrictly(t)
}

// coversStrictly reports whether a member other than t matches all that t does.
func (s targetSet) coversStrictly(t target) bool {
	for wider := range t.covering() {
		if wider != t && s[wider] {
			return true
		}
	}
	return false
}

// intersect gives the requests that both a member and t match.
func (s targetSet) intersect(t target) []target {
	if s.covers(t) {
		return []target{t}
	}
	var parts []target
	for member := range s {
		if part, overlaps := member.intersect(t); overlaps {
			parts = append(parts, part)
		}
	}
	return parts
}

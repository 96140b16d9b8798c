package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
)

// resource is one served version of a kind, under the operation that its objects are judged by.
type resource struct {
	match.Target
	kind schema.GroupVersionKind
}

// discover gives the served versions of each resource that stores objects, the preferred one first.
func (a *Audit) discover(ctx context.Context, source Source, admissions []Admission) ([][]resource, error) {
	lists, failed, err := source.Resources(ctx)
	if err != nil {
		return nil, err
	}
	for _, version := range slices.SortedFunc(maps.Keys(failed), byName) {
		if slices.ContainsFunc(admissions, func(admission Admission) bool { return namesGroup(admission.Set, version.Group) }) {
			a.Summary.NotListed[version.String()] = failed[version].Error()
		}
	}
	served := map[schema.GroupVersionResource]resource{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // The client has parsed it before.
		for _, r := range list.APIResources {
			stores := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, strings.ToLower(a.request.Operation))
			if name := version.WithResource(r.Name); stores && (r.Namespaced || a.request.Namespace == "") {
				served[name] = resource{match.Request(name, "", a.request.Operation, r.Namespaced), version.WithKind(r.Kind)}
			}
		}
	}
	var all [][]resource
	for _, first := range slices.SortedFunc(maps.Keys(served), byName) {
		var versions []resource
		for _, name := range admissions[0].World.Versions.Equivalents(first) {
			if r, found := served[name]; found {
				versions = append(versions, r)
				delete(served, name)
			}
		}
		if versions != nil {
			all = append(all, versions)
		}
	}
	return all, nil
}

func namesGroup(set policies.Set, group string) bool {
	return slices.ContainsFunc(set.Policies, func(p *policies.Joined) bool {
		return slices.ContainsFunc(p.Match.ResourceRules, func(rule v1.NamedRuleWithOperations) bool {
			return slices.Contains(rule.APIGroups, group) || slices.Contains(rule.APIGroups, "*")
		})
	})
}

func byName[T fmt.Stringer](a, b T) int { return strings.Compare(a.String(), b.String()) }

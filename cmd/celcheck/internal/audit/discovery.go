package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
)

// discover gives the served versions of each resource that stores objects, the preferred one first.
func (c *Cluster) discover(ctx context.Context, admissions []Admission) ([][]resource, error) {
	_, lists, err := c.Clients.Discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, fmt.Errorf("reading discovery: %w", err)
	}
	for _, version := range slices.SortedFunc(maps.Keys(failed), byName) {
		if slices.ContainsFunc(admissions, func(a Admission) bool { return namesGroup(a.Set, version.Group) }) {
			c.Report.couldNotList(version.String(), failed[version])
		}
	}
	served := map[schema.GroupVersionResource]resource{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // the client has parsed it before
		for _, r := range list.APIResources {
			if name := version.WithResource(r.Name); c.wants(name, r) {
				served[name] = resource{name, r.Kind, r.Namespaced, c.Request.Operation}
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

func (c *Cluster) wants(name schema.GroupVersionResource, r metav1.APIResource) bool {
	return slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, strings.ToLower(c.Request.Operation)) &&
		!match.Exempt.Covers(match.PodCreation.At(name)) && (r.Namespaced || c.Namespace == "")
}

func namesGroup(set policies.Set, group string) bool {
	return slices.ContainsFunc(set.Policies, func(p *policies.Joined) bool {
		return slices.ContainsFunc(p.Match.ResourceRules, func(rule v1.NamedRuleWithOperations) bool {
			return slices.Contains(rule.APIGroups, group) || slices.Contains(rule.APIGroups, "*")
		})
	})
}

func byName[T fmt.Stringer](a, b T) int { return strings.Compare(a.String(), b.String()) }

package cluster

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// catalog is what a cluster served at one moment. It is immutable.
type catalog struct {
	resources map[schema.GroupVersionKind]resource
	// families holds the served names of each stored resource, the preferred one first.
	families map[schema.GroupResource][]schema.GroupVersionResource
	version  policies.Version
}

type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

// newCatalog reads discovery. A version that did not answer keeps what the previous catalog had,
// so that an unhealthy aggregated API does not look like a deleted one.
func newCatalog(groups []*metav1.APIGroup, lists []*metav1.APIResourceList, failed map[schema.GroupVersion]error, previous *catalog) *catalog {
	c := &catalog{resources: map[schema.GroupVersionKind]resource{}, families: map[schema.GroupResource][]schema.GroupVersionResource{}}
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			groupVersion := schema.GroupVersion{Group: group.Name, Version: version.Version}
			for _, r := range served[version.GroupVersion] {
				if !strings.Contains(r.Name, "/") {
					c.add(groupVersion.WithKind(r.Kind), resource{groupVersion.WithResource(r.Name), r.Namespaced})
				}
			}
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(previous.resources), compareNames) {
		if failed[kind.GroupVersion()] != nil {
			c.add(kind, previous.resources[kind])
		}
	}
	return c
}

func (c *catalog) add(kind schema.GroupVersionKind, r resource) {
	c.resources[kind] = r
	family := kinds.StoredAs(r.GroupVersionResource)
	c.families[family] = append(c.families[family], r.GroupVersionResource)
}

// Equivalents lists the served names of a resource, itself included.
func (c *catalog) Equivalents(name schema.GroupVersionResource) []schema.GroupVersionResource {
	family := c.families[kinds.StoredAs(name)]
	if slices.Contains(family, name) {
		return family
	}
	return append(slices.Clone(family), name)
}

func compareNames(a, b schema.GroupVersionKind) int {
	return strings.Compare(a.String(), b.String())
}

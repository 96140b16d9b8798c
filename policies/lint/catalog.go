package lint

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
)

// catalog is every kind of request that the known kinds can cause.
type catalog struct {
	registry  *kinds.Registry
	version   policies.Version
	requests  []request
	kindNames sets.Set[string]
}

var writes = []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Delete}

func newCatalog(registry *kinds.Registry, version policies.Version) *catalog {
	registry = registry.At(version.Minor())
	c := &catalog{registry: registry, version: version, kindNames: sets.New[string]()}
	all, builtin := registry.All(), map[string]*kinds.Kind{}
	for _, kind := range all {
		c.kindNames.Insert(kind.Kind)
		if !kind.Custom() {
			builtin[kind.Kind] = kind
		}
	}
	for _, kind := range all {
		if kind.Resource == "" {
			continue
		}
		add := func(subresource string, operation admissionv1.Operation, body *kinds.Kind) {
			c.requests = append(c.requests, request{match.Request(kind.GroupVersionResource(), subresource, string(operation), kind.Namespaced), body})
		}
		for _, operation := range writes {
			add("", operation, kind)
		}
		add("status", admissionv1.Update, kind)
		for _, sub := range kinds.Subresources {
			switch {
			case kind.Custom() || !slices.Contains(sub.Resources, kind.Resource):
			case sub.Body == "":
				add(sub.Name, sub.Operation, kind)
			default:
				add(sub.Name, sub.Operation, builtin[sub.Body])
			}
		}
	}
	return c
}

func (c *catalog) typeOf(apiVersion, kind string) kinds.Type {
	return typeOf(c.registry.Find(schema.FromAPIVersionAndKind(apiVersion, kind)))
}

func typeOf(kind *kinds.Kind) kinds.Type {
	if kind == nil {
		return kinds.AnyResource()
	}
	return kind.Type()
}

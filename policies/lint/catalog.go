package lint

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/match"
)

// catalog is every kind of request that the known kinds can cause.
type catalog struct {
	registry  *kinds.Registry
	requests  []request
	kindNames sets.Set[string]
}

// subresource is one that admission sees. An empty body stands for the kind of its resource.
type subresource struct {
	name      string
	operation admission.Operation
	body      string
	resources []string
}

var subresources = []subresource{
	{"approval", admission.Update, "", []string{"certificatesigningrequests"}},
	{"attach", admission.Connect, "PodAttachOptions", []string{"pods"}},
	{"binding", admission.Create, "Binding", []string{"pods"}},
	{"ephemeralcontainers", admission.Update, "", []string{"pods"}},
	{"eviction", admission.Create, "Eviction", []string{"pods"}},
	{"exec", admission.Connect, "PodExecOptions", []string{"pods"}},
	{"finalize", admission.Update, "", []string{"namespaces"}},
	{"portforward", admission.Connect, "PodPortForwardOptions", []string{"pods"}},
	{"proxy", admission.Connect, "NodeProxyOptions", []string{"nodes"}},
	{"proxy", admission.Connect, "PodProxyOptions", []string{"pods"}},
	{"proxy", admission.Connect, "ServiceProxyOptions", []string{"services"}},
	{"resize", admission.Update, "", []string{"pods"}},
	{"scale", admission.Update, "Scale", []string{"deployments", "replicasets", "replicationcontrollers", "statefulsets"}},
	{"token", admission.Create, "TokenRequest", []string{"serviceaccounts"}},
}

var writes = []admission.Operation{admission.Create, admission.Update, admission.Delete}

func newCatalog(registry *kinds.Registry) *catalog {
	c := &catalog{registry: registry, kindNames: sets.New[string]()}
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
		add := func(subresource string, operation admission.Operation, body *kinds.Kind) {
			c.requests = append(c.requests, request{match.Request(kind.GroupVersionResource(), subresource, string(operation), kind.Namespaced), body})
		}
		for _, operation := range writes {
			add("", operation, kind)
		}
		add("status", admission.Update, kind)
		for _, sub := range subresources {
			switch {
			case kind.Custom() || !slices.Contains(sub.resources, kind.Resource):
			case sub.body == "":
				add(sub.name, sub.operation, kind)
			default:
				add(sub.name, sub.operation, builtin[sub.body])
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

package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/kinds"
)

// unknownLookup finds a lookup of a resource that no cluster has, which fails the policy,
// or at a path that no object has, which silently finds nothing.
func unknownLookup(g *group) []advice { return g.unknownLookups }

// lookedUp is the name under which the objects of a resource stand in paths and in advice.
func lookedUp(resource string) string { return lookedUpPrefix + resource + ")" }

const lookedUpPrefix = "resource("

// lookup gives the result of a method of `resource` the schema of what it finds. args start with the receiver.
func (w *walker) lookup(method string, exprs []ast.Expr, args []value) value {
	apiVersion, _ := args[1].text()
	name, _ := args[2].text()
	resource := schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion().WithResource(name)
	kind := w.catalog.registry.FindResource(resource)
	path, _ := args[3].text()
	switch {
	case kind == nil && kinds.IsClosedGroup(resource.Group):
		w.unknownLookups = append(w.unknownLookups, adviceAt(w.at(exprs[2].ID()), "%s has no resource %q; %s", apiVersion, name, w.catalog.meantResource(resource)))
	case kind != nil && method == cel.Where:
		if problem := whyNoScalar(kind.Type(), kind.Kind, path); problem != "" {
			w.unknownLookups = append(w.unknownLookups, adviceAt(w.at(exprs[3].ID()), "this finds nothing: %s", problem))
		}
	case kind != nil && !kind.Namespaced && path != "":
		w.unknownLookups = append(w.unknownLookups, adviceAt(w.at(exprs[3].ID()), "%s have no namespace; give ''", name))
	}
	found := input(lookedUp(name), typeOf(kind), true)
	if kind == nil || kind.Namespaced {
		found.given = sets.New(lookedUp(name) + ".metadata.namespace")
	}
	switch list := (value{items: []value{found}, length: ordinaryListLength}); method {
	case cel.Where:
		list.length = ordinaryInnerLength
		return list
	case cel.List:
		return value{entries: map[string]entry{"items": {value: list}}}
	}
	return found
}

func (c *catalog) meantResource(resource schema.GroupVersionResource) string {
	var names []string
	for _, kind := range c.registry.All() {
		switch {
		case kind.Resource == resource.Resource:
			return fmt.Sprintf("did you mean the apiVersion %q?", kind.GroupVersion())
		case kind.GroupVersion() == resource.GroupVersion():
			names = append(names, kind.Resource)
		}
	}
	return didYouMean(resource.Resource, names, "take the name and apiVersion from kubectl api-resources")
}

// whyNoScalar follows a dotted path through lists, as Where does. It is empty when the path can lead to a value.
func whyNoScalar(t kinds.Type, reached, path string) string {
	for name := range strings.SplitSeq(path, ".") {
		if slices.Contains([]kinds.Category{kinds.Map, kinds.Unknown}, t.Category()) {
			return "" // The rest may be one key with dots in it.
		}
		child, presence := t.Field(name)
		if presence == kinds.Never {
			return fmt.Sprintf("%s has no field %q; %s", reached, name, didYouMean(name, t.FieldNames(), "correct the path"))
		}
		t, reached = child, reached+"."+name
		for t.Category() == kinds.List {
			t = t.Element()
		}
	}
	if t.Category() == kinds.Record || t.Category() == kinds.Map {
		return fmt.Sprintf("%s is %s; go on to a string, a number or a bool", reached, t.Category())
	}
	return ""
}

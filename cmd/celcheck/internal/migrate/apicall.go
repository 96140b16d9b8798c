package migrate

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
)

var (
	ownNamespace = []string{"request.namespace", "object.metadata.namespace"}
	apiPath      = regexp.MustCompile(`^/(?:api|apis/([a-z0-9.-]+))/(v\w+)(?:/namespaces/([^/]+))?/([a-z0-9]+)(?:/([^/]+))?/?$`)
)

func (t *translator) storedShape(resource schema.GroupVersionResource) shape {
	s := shapeOf(kinds.AnyResource())
	if kind := t.registry.FindResource(resource); kind != nil {
		s = shapeOf(kind.Type())
		s.builtin = !kind.Custom()
	}
	s.name, s.nonEmpty, s.isResource = resource.Resource, true, true
	return s
}

func lookUpCall(function string, resource schema.GroupVersionResource, args ...expr) expr {
	return call("resource."+function, slices.Concat([]expr{quote(resource.GroupVersion().String()), quote(resource.Resource)}, args)...)
}

func (t *translator) get(resource schema.GroupVersionResource, namespace, name value) value {
	v := computed(t.storedShape(resource), lookUpCall("Get", resource, t.code(t.asText(namespace)), t.code(t.asText(name))))
	v.name = singular(resource.Resource)
	return v
}

// apiCall gives what kube-apiserver answers to a GET of a marked path.
func (t *translator) apiCall(marked string, fallback any) value {
	path, rawQuery, _ := strings.Cut(marked, "?")
	parts := apiPath.FindStringSubmatch(path)
	query, err := url.ParseQuery(rawQuery)
	if parts == nil || err != nil {
		return t.unsupported("the apiCall to " + t.unmarked(marked))
	}
	resource := schema.GroupVersionResource{Group: parts[1], Version: parts[2], Resource: parts[4]}
	namespace, name := t.interpolate(parts[3]), t.interpolate(parts[5])
	switch {
	case t.registry.Serves(resource.GroupResource()) && t.registry.FindResource(resource) == nil:
		return t.refuse("it reads a version that is not served: %s of %s", resource.Version, resource.GroupResource())
	case t.namespace != "" && !t.same(namespace, constant(t.namespace)) && !slices.Contains(ownNamespace, t.code(namespace).text):
		return t.refuse("a namespaced policy may read only the objects of its own namespace")
	case resource == namespaces && t.isNamespaced() && slices.Contains(ownNamespace, t.code(name).text):
		return computed(t.storedShape(resource), atom("namespaceObject"))
	case parts[5] != "" && fallback == nil:
		return t.get(resource, namespace, name)
	}
	list := atom(lookUpCall("List", resource, t.code(namespace)).text + ".items")
	items := computed(listShape(t.storedShape(resource)), t.named("stored_"+resource.Resource, list))
	if parts[5] != "" {
		query = url.Values{"fieldSelector": {"metadata.name=" + parts[5]}}
	}
	if len(query) > 0 {
		items = t.project(items, func(item value) (expr, value) { return t.selects(query, item), item })
	}
	if parts[5] != "" {
		first := t.index(items, 0)
		return t.either(first.present, first.bare(), constant(fallback))
	}
	answer := record(map[string]value{"items": items})
	answer.inline = true
	return answer
}

var selectorTerm = regexp.MustCompile(`^([\w./-]+)(==?|!=)(.*)$`)

// selects translates the selectors in the query of a request for a list.
func (t *translator) selects(query url.Values, item value) expr {
	for key := range query {
		if key != "labelSelector" && key != "fieldSelector" {
			return t.unsupported("the query " + key + " in an apiCall").code
		}
	}
	all, itemLabels := always, t.field(t.field(item, "metadata"), "labels")
	if selector, err := metav1.ParseToLabelSelector(query.Get("labelSelector")); err == nil {
		all = t.hasLabels(itemLabels, requirements(selector))
		query = url.Values{"fieldSelector": query["fieldSelector"]}
	}
	for _, key := range []string{"labelSelector", "fieldSelector"} {
		for term := range strings.FieldsFuncSeq(query.Get(key), func(r rune) bool { return r == ',' }) {
			parts := selectorTerm.FindStringSubmatch(term)
			if parts == nil {
				return t.unsupported("the selector " + t.unmarked(term)).code
			}
			selected := t.field(itemLabels, parts[1])
			if key == "fieldSelector" {
				selected = t.query(parts[1]+" || ''", &item)
			}
			all = and(all, choose(t.equal(selected, t.interpolate(parts[3])), truth(parts[2] != "!="), truth(parts[2] == "!=")))
		}
	}
	return all
}

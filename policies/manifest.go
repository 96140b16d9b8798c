package policies

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/yamldoc"
)

// manifest is a parsed mapping that has an apiVersion and a kind.
type manifest struct {
	*yamldoc.Node
	typeName
}

type typeName struct{ apiVersion, kind string }

// visitor adds what it makes of a manifest to the contents of the manifest's document.
type visitor func(m manifest, into *contents)

func readText(text string, visit visitor) contents {
	return readDocuments(text, func(document string) contents { return readManifests(document, visit) })
}

// readManifests visits a document's object, or each item if it is a List.
func readManifests(document string, visit visitor) (found contents) {
	root, duplicates, err := yamldoc.Parse(document)
	if err != nil {
		found.faults = append(found.faults, *unreadable(err.Offset, err.Message))
	}
	if root != nil {
		found.visit(root, typeName{}, visit)
	}
	for _, d := range duplicates {
		message := fmt.Sprintf("duplicate key %q", d.Key)
		found.faults = append(found.faults, fault{d.Offset, Error, d.Path.String(), field.ErrorTypeDuplicate, message})
	}
	if len(duplicates) > 0 {
		found.refuse()
	}
	return found
}

func (c *contents) visit(node *yamldoc.Node, implied typeName, visit visitor) {
	if node.Kind != yamldoc.Mapping {
		c.faults = append(c.faults, *unreadable(node.Offset, "expected an object with apiVersion and kind, but found "+describe(node)))
		return
	}
	m := manifest{node, typeName{node.GetString("apiVersion"), node.GetString("kind")}}
	if m.typeName == (typeName{}) {
		m.typeName = implied
	}
	if problems := m.checkTypeName(); problems != nil {
		c.faults = append(c.faults, m.place(problems...)...)
		return
	}
	if !m.isList() {
		visit(m, c)
		return
	}
	items := node.Get("items")
	if items == nil || items.Scalar != nil || items.Kind == yamldoc.Mapping {
		c.faults = append(c.faults, m.place(problem{Error: field.Required(field.NewPath("items"), "a List needs a list of items")})...)
		return
	}
	// kube-apiserver leaves the type out of the items of a typed list, such as a PodList.
	implied = typeName{m.apiVersion, strings.TrimSuffix(m.kind, "List")}
	for _, item := range items.Items {
		c.visit(item, implied, visit)
	}
}

func (m manifest) checkTypeName() (problems []problem) {
	const detail = "every document must be a Kubernetes object"
	if m.apiVersion == "" {
		problems = append(problems, problem{Error: field.Required(field.NewPath("apiVersion"), detail)})
	}
	if m.kind == "" {
		problems = append(problems, problem{Error: field.Required(field.NewPath("kind"), detail)})
	}
	return problems
}

// isList takes a named object, such as a param of kind AllowList, for an object.
func (m manifest) isList() bool {
	return m.kind == "List" || strings.HasSuffix(m.kind, "List") && m.Get("items") != nil && m.Get("metadata", "name") == nil
}

func (m manifest) identity() identity {
	id := identity{kind: m.kind, name: m.GetString("metadata", "name")}
	if group, _, found := strings.Cut(m.apiVersion, "/"); found {
		id.group = group
	}
	if !id.isAdmissionKind() {
		id.namespace = m.GetString("metadata", "namespace")
	}
	return id
}

func (m manifest) entry() entry {
	name, _ := m.Find("metadata.name")
	return entry{identity: m.identity(), offset: m.Offset, nameOffset: name.Value.Offset}
}

func (m manifest) content() map[string]any {
	content := m.Value().(map[string]any)
	content["apiVersion"], content["kind"] = m.apiVersion, m.kind
	return content
}

func (m manifest) json() []byte {
	encoded, _ := json.Marshal(m.content()) // yamldoc yields only what JSON can hold
	return encoded
}

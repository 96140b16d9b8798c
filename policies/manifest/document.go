// Package manifest reads files into Kubernetes objects that keep their positions, and describes what is wrong with them.
// It is not a stable API; package policies has aliases for the types that are.
package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// Manifest is a parsed mapping that has an apiVersion and a kind. Its offsets count from the start of its YAML document.
type Manifest struct {
	*yamldoc.Node
	Type
}

// Type is an object's apiVersion and kind, as written.
type Type struct{ APIVersion, Kind string }

// Content returns the manifest as a new unstructured object.
func (m Manifest) Content() map[string]any {
	content := m.Value().(map[string]any)
	content["apiVersion"], content["kind"] = m.APIVersion, m.Type.Kind
	return content
}

// Document is what one YAML document holds: an object, or the items of a List.
type Document struct {
	Manifests []Manifest
	Faults    []Fault
	// Duplicates are warnings of the keys that occur twice. As with kubectl, the last one counts.
	Duplicates []Fault
}

// Parse reads one of the documents that yamldoc.Split gives.
func Parse(text string) (d Document) {
	root, duplicates, err := yamldoc.Parse(text)
	switch {
	case err != nil && parsesOnlyWhenRendered(text):
		d.Faults = append(d.Faults, *unrendered(text))
	case err != nil:
		d.addStray(*unreadable(err.Offset, err.Message), &Stray{Broken: true, Text: text})
	}
	if root != nil {
		d.add(root, Type{})
	}
	for _, key := range duplicates {
		d.Duplicates = append(d.Duplicates, Fault{
			Offset: key.Offset, Severity: Warning, Field: key.Path.String(), Type: field.ErrorTypeDuplicate, Message: fmt.Sprintf("duplicate key %q", key.Key),
		})
	}
	return d
}

func (d *Document) add(node *yamldoc.Node, implied Type) {
	if node.Kind != yamldoc.Mapping {
		d.addStray(*unreadable(node.Offset, "expected an object with apiVersion and kind, but found "+node.Describe()), outline(node))
		return
	}
	written := cmp.Or(Type{node.GetString("apiVersion"), node.GetString("kind")}, implied)
	const detail = "every document must be a Kubernetes object"
	if written.APIVersion == "" {
		d.require(node, "apiVersion", detail)
	}
	if written.Kind == "" {
		d.require(node, "kind", detail)
	}
	items := node.Get("items")
	// A named object, such as a param of kind AllowList, is no List.
	isList := written.Kind == "List" || strings.HasSuffix(written.Kind, "List") && items != nil && node.Get("metadata", "name") == nil
	switch {
	case written.APIVersion == "" || written.Kind == "":
	case !isList:
		d.Manifests = append(d.Manifests, Manifest{node, written})
	case items == nil || items.Scalar != nil || items.Kind == yamldoc.Mapping:
		d.require(node, "items", "a List needs a list of items")
	default:
		// kube-apiserver leaves the type out of the items of a typed list, such as a PodList.
		for _, item := range items.Items {
			d.add(item, Type{written.APIVersion, strings.TrimSuffix(written.Kind, "List")})
		}
	}
}

func (d *Document) require(node *yamldoc.Node, key, detail string) {
	found, whole := node.Find(key)
	if whole && found.Value.Scalar != nil {
		found.Offset = found.Value.Offset
	}
	d.addStray(Fault{Offset: found.Offset, Severity: Error, Field: key, Type: field.ErrorTypeRequired, Message: field.Required(nil, detail).ErrorBody()}, outline(node))
}

func (d *Document) addStray(fault Fault, stray *Stray) {
	fault.Stray = stray
	d.Faults = append(d.Faults, fault)
}

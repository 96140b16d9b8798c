package bundle

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// document is one object, and a text that holds it alone.
type document struct {
	unstructured.Unstructured
	text  string
	found bool
}

// readDocuments finds the objects of sources, also those within Lists and policy ConfigMaps.
func readDocuments(sources []policies.Source) (all []document, err error) {
	for _, source := range sources {
		found, err := split(source)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			inner, err := d.unwrap()
			if err != nil {
				return nil, err
			}
			all = append(all, inner...)
		}
	}
	return all, nil
}

// split keeps each document's own text, so that comments and anchors stay as they are.
func split(source policies.Source) (found []document, err error) {
	file, _ := manifest.Open(source) // The source has loaded, so it has no fault.
	text := file.Text
	start := 0 // Comments between two documents go with the second.
	for _, part := range yamldoc.Split(text) {
		root, _, _ := yamldoc.Parse(part.Text)
		if root == nil {
			continue
		}
		end := part.Offset + len(part.Text)
		written := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(text[start:end], "\r\n"), "---\n"), "\r\n")
		written, start = strings.ReplaceAll(written, "\r\n", "\n"), end
		for _, m := range manifest.Parse(part.Text).Manifests {
			d := document{unstructured.Unstructured{Object: m.Content()}, written, source.Found}
			// An item of a List may use its neighbour's anchor, so it is written afresh.
			if d.GetKind() != root.GetString("kind") {
				if d.text, err = manifest.Marshal(d.Object); err != nil {
					return nil, err
				}
			}
			found = append(found, d)
		}
	}
	return found, nil
}

// unwrap gives the documents within a policy ConfigMap, and any other document itself.
func (d document) unwrap() ([]document, error) {
	if d.GetAPIVersion() != "v1" || d.GetKind() != "ConfigMap" || d.GetLabels()[policies.Label] != "true" {
		return []document{d}, nil
	}
	var cm corev1.ConfigMap
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object, &cm); err != nil {
		return nil, err
	}
	return readDocuments(policies.ConfigMapSources(&cm))
}

package simulate

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies/object"
)

// Lookup takes the objects for all that the cluster has.
func (f *files) Lookup(l cel.Lookup) (*engine.LookupSet, error) {
	gvk, namespaced, known := f.kindOf(l.Resource)
	if !known {
		return nil, fmt.Errorf("%s has no such resource: check the spelling, or add its CustomResourceDefinition to the policy files", l.Resource.GroupVersion())
	}
	set := engine.NewLookupSet(l, namespaced, false)
	for id, o := range f.created {
		if id.Kind != gvk.GroupKind() || !l.Includes(l.Resource, id.Namespace, id.Name) {
			continue
		}
		content := o.Content
		if written := object.Kind(content); written != gvk {
			if kind := f.registry.Find(written); kind == nil || !kind.ConvertsByName() {
				return nil, fmt.Errorf("%s is not written as %s, and only kube-apiserver can convert it", o.Position, gvk.GroupVersion())
			}
			content = inVersion(content, gvk.GroupVersion())
		}
		text, err := json.Marshal(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Position, err)
		}
		set.Put(text)
	}
	return set, nil
}

// kindOf takes the usual plural for a custom kind whose objects are there without their definition.
func (f *files) kindOf(resource schema.GroupVersionResource) (_ schema.GroupVersionKind, namespaced, known bool) {
	if kind := f.registry.FindResource(resource); kind != nil {
		return kind.GroupVersionKind, kind.Namespaced, true
	}
	for gvk, objects := range f.params {
		if plural, _ := meta.UnsafeGuessKindToResource(gvk); plural == resource && f.registry.Find(gvk) == nil {
			return gvk, objects.Namespaced(), true
		}
	}
	return schema.GroupVersionKind{}, false, false
}

// Package patch applies the two kinds of mutation to an object.
//
// Objects are unstructured and immutable. A result shares every untouched map and list with its input,
// so the work follows the size of a change and not that of the object.
package patch

import (
	"errors"
	"fmt"
	"maps"

	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	upstream "k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// Configuration is the value of an ApplyConfiguration expression, ready to apply.
type Configuration struct {
	fields   map[string]any
	ordinary bool
}

// NewConfiguration converts an expression's value, with Kubernetes' errors.
func NewConfiguration(v ref.Val) (*Configuration, error) {
	object, ok := v.(*dynamic.ObjectVal)
	if !ok {
		return nil, fmt.Errorf("unsupported return type from ApplyConfiguration expression: %v", v.Type())
	}
	if values.Size(v, maxAdded) > maxAdded {
		return nil, fmt.Errorf("ApplyConfiguration: %w", errTooLarge)
	}
	if fields, isOrdinary := ordinaryContent(v, site{merged: true}); isOrdinary {
		return &Configuration{fields.(map[string]any), true}, nil
	}
	if err := object.CheckTypeNamesMatchFieldPathNames(); err != nil {
		return nil, fmt.Errorf("type mismatch: %w", err)
	}
	fields, ok := object.Value().(map[string]any)
	if !ok {
		return nil, fmt.Errorf("invalid return type: %T", v)
	}
	return &Configuration{fields: fields}, nil
}

// MayTouchManagedFields is false when the configuration does not name them.
func (c *Configuration) MayTouchManagedFields() bool {
	metadata, _ := c.fields["metadata"].(map[string]any)
	return !c.ordinary || metadata["managedFields"] != nil
}

// Apply merges the configuration into an object of the given type.
func (c *Configuration) Apply(object map[string]any, of typed.ParseableType) (map[string]any, error) {
	root := position{of.Schema, of.TypeRef}
	if c.ordinary && c.fields["apiVersion"] == nil && c.fields["kind"] == nil {
		if merged, ok := root.merge(object, c.fields); ok {
			return merged.(map[string]any), nil
		}
	}
	fields := maps.Clone(c.fields)
	fields["apiVersion"], fields["kind"] = object["apiVersion"], object["kind"]
	narrowed := root.narrow(object, []any{fields}).(map[string]any)
	merged, err := upstream.ApplyStructuredMergeDiff(converter{of}, &unstructured.Unstructured{Object: narrowed}, &unstructured.Unstructured{Object: fields})
	if err != nil {
		return nil, fmt.Errorf("error applying patch: %w", err)
	}
	return root.widen(object, plain(merged.(*unstructured.Unstructured).Object)).(map[string]any), nil
}

// converter is a managedfields.TypeConverter for one type.
type converter struct{ typed.ParseableType }

func (c converter) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return c.FromUnstructured(object.(*unstructured.Unstructured).Object, options...)
}

func (c converter) TypedToObject(v *typed.TypedValue) (runtime.Object, error) {
	object, ok := v.AsValue().Unstructured().(map[string]any)
	if !ok {
		return nil, errors.New("the merged value is not an object")
	}
	return &unstructured.Unstructured{Object: object}, nil
}

// plain gives the values from CEL the types that they have once they were JSON. It copies only what it changes.
func plain(v any) any {
	switch v := v.(type) {
	case uint64:
		return plain(float64(v))
	case float64:
		if whole := int64(v); float64(whole) == v {
			return whole
		}
	case []any:
		list := object.ListEdit{Items: v}
		for i, item := range v {
			list.Set(i, plain(item))
		}
		return list.Items
	case map[string]any:
		return edit(v, v, func(_ string, item any) any { return plain(item) })
	}
	return v
}

// edit returns o with change applied to each of the given entries, and o itself if that changes nothing.
func edit(o, entries map[string]any, change func(key string, v any) any) map[string]any {
	edited := object.MapEdit{Entries: o}
	for key, v := range entries {
		setIfChanged(&edited, key, change(key, v))
	}
	return edited.Entries
}

func setIfChanged(edited *object.MapEdit, key string, now any) {
	if old, existed := edited.Entries[key]; !existed || !unchanged(old, now) {
		edited.Set(key, now)
	}
}

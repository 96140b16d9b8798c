package kinds

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies/object"
)

func (d *customVersion) normalize(before, after object.Map) (object.Map, error) {
	s, err := d.structural()
	if err != nil {
		return nil, err
	}
	return defaultObject(s, before, after), nil
}

func (d *customVersion) decode(manifest object.Map) (object.Map, []string, error) {
	s, err := d.structural()
	if err != nil {
		return nil, nil, err
	}
	pruned := runtime.DeepCopyJSON(manifest) // Upstream prunes in place.
	var unknown []string
	if !d.keepsUnknown {
		unknown = pruning.PruneWithOptions(pruned, s, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
		pruneNulls(s, pruned)
	}
	invalid, unknownMeta := objectmeta.CoerceWithOptions(nil, pruned, s, true, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if invalid != nil {
		return nil, nil, invalid
	}
	return defaultObject(s, nil, pruned), append(unknown, unknownMeta...), nil
}

func (d *customVersion) created(o object.Map) object.Map {
	if d.hasStatus {
		o = object.Remove(o, "status")
	}
	return firstGeneration(o)
}

// defaultValue is upstream's structural defaulting, but copies on write and skips what value shares with old.
func defaultValue(s *structuralschema.Structural, old, value any) any {
	if value == nil && !s.Nullable {
		value = s.Default.Object
	}
	switch value := value.(type) {
	case object.Map:
		old, _ := old.(object.Map)
		return defaultObject(s, old, value)
	case []any:
		if s.Items != nil {
			old, _ := old.([]any)
			return editChanged(old, value, func(_ int, old, item any) any { return defaultValue(s.Items, old, item) })
		}
	}
	return value
}

func defaultObject(s *structuralschema.Structural, old, o object.Map) object.Map {
	edited := object.MapEdit{Entries: o}
	for name, value := range o {
		if oldValue, had := old[name]; !had || !object.Same(oldValue, value) {
			if property, found := propertyOf(s, name); found {
				edited.Set(name, defaultValue(&property, oldValue, value))
			}
		}
	}
	for name, property := range s.Properties {
		if property.Default.Object == nil {
			continue
		}
		if _, found := o[name]; !found {
			edited.Set(name, defaultValue(&property, nil, property.Default.Object))
		}
	}
	return edited.Entries
}

// pruneNulls deletes, in place, the nulls that the schema neither allows nor has a default for.
func pruneNulls(s *structuralschema.Structural, value any) {
	switch value := value.(type) {
	case object.Map:
		for name, entry := range value {
			property, found := propertyOf(s, name)
			if !found {
				continue
			}
			if entry == nil && !property.Nullable && property.Default.Object == nil {
				delete(value, name)
			}
			pruneNulls(&property, entry)
		}
	case []any:
		if s.Items != nil {
			for _, item := range value {
				pruneNulls(s.Items, item)
			}
		}
	}
}

func propertyOf(s *structuralschema.Structural, name string) (structuralschema.Structural, bool) {
	property, found := s.Properties[name]
	if !found && s.AdditionalProperties != nil && s.AdditionalProperties.Structural != nil {
		return *s.AdditionalProperties.Structural, true
	}
	return property, found
}

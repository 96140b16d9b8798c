package kinds

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/object"
)

// Category is the sort of JSON value that a Type has, in words fit for a message.
type Category string

const (
	Unknown Category = "" // A choice of several, such as int-or-string, is unknown too.
	Record  Category = "an object"
	Map     Category = "a map"
	List    Category = "a list"
	String  Category = "a string"
	Number  Category = "a number"
	Bool    Category = "a boolean"
)

// Type describes a value within an object. It is far cheaper to get than a Schema. The zero Type may be anything.
type Type struct {
	shape  *shape
	schema *structuralschema.Structural
	// isResource adds apiVersion, kind and metadata to a schema.
	isResource bool
	// least is what the defaults of the enclosing records put into this one.
	least object.Map
}

// Type describes the kind's objects.
func (k *Kind) Type() Type {
	if k.Custom() {
		s, err := k.definition.structural()
		if err != nil || k.definition.keepsUnknown {
			return AnyResource()
		}
		return Type{schema: s, isResource: true}
	}
	// A name brings out the defaults that are copied from it.
	return Type{shape: k.shape(), least: defaulted(k.shape(), object.Map{"metadata": object.Map{"name": "name"}})}
}

// AnyResource describes an object of which only the metadata is known.
func AnyResource() Type { return Type{schema: anyObject(), isResource: true} }

func defaulted(s *shape, o object.Map) object.Map {
	w := walker{root: s}
	return w.record(s, nil, o)
}

var emptyRecords sync.Map // It maps a *shape to an object.

// Category says what sort of value this is.
func (t Type) Category() Category {
	switch {
	case t.shape != nil:
		return t.shape.category()
	case t.schema == nil:
		return Unknown
	case t.isResource:
		return Record
	case t.schema.AdditionalProperties != nil:
		return Map
	}
	return schemaCategories[t.schema.Type]
}

var schemaCategories = map[string]Category{
	"object": Record, "array": List, "string": String, "integer": Number, "number": Number, "boolean": Bool,
}

func (s *shape) category() Category {
	switch s.form {
	case recordForm:
		return Record
	case mapForm:
		return Map
	case listForm:
		return List
	}
	switch s.zero.(type) {
	case string:
		return String
	case bool:
		return Bool
	case int64, float64:
		if _, takesText := s.canonical("text"); !takesText {
			return Number
		}
	}
	return Unknown
}

// IsQuantity is true for a String that may also be written as a number.
func (t Type) IsQuantity() bool { return t.shape != nil && t.shape.zero == "0" }

// IsIntOrString is true for a value of Unknown category that is one of those two.
func (t Type) IsIntOrString() bool {
	if t.shape != nil {
		return t.shape.form == scalarForm && t.shape.zero == int64(0) && t.Category() == Unknown
	}
	return t.schema != nil && t.schema.XIntOrString
}

// Element describes the items of a List or the values of a Map.
func (t Type) Element() Type {
	switch {
	case t.shape != nil:
		return Type{shape: t.shape.element}
	case t.schema == nil:
		return Type{}
	case t.schema.AdditionalProperties != nil:
		return schemaType(t.schema.AdditionalProperties.Structural)
	}
	return schemaType(t.schema.Items)
}

func schemaType(s *structuralschema.Structural) Type {
	return Type{schema: s, isResource: s != nil && s.XEmbeddedResource}
}

// Presence says whether an object has a field.
type Presence int

const (
	Never Presence = iota
	Sometimes
	// Always is for a field that is required, defaulted, or encoded even when it is empty.
	Always
	// Undeclared is for a field of a value that may hold anything.
	Undeclared
)

// Field describes a field of a Record or a key of a Map.
func (t Type) Field(name string) (Type, Presence) {
	switch category := t.Category(); {
	case category == Unknown:
		return Type{}, Undeclared
	case category == Map:
		if _, defaulted := t.least[name]; defaulted {
			return t.Element(), Always
		}
		return t.Element(), Sometimes
	case category != Record:
		return Type{}, Never
	case t.shape != nil:
		return t.goField(name)
	}
	return t.property(name)
}

// conditionalDefaults are the fields that an empty record gets, but not one with another source, type or mode.
var conditionalDefaults = []string{"emptyDir", "rollingUpdate", "internalTrafficPolicy", "count"}

func (t Type) goField(name string) (Type, Presence) {
	f := t.shape.fields[name]
	if f == nil {
		return Type{}, Never
	}
	least := t.least
	if least == nil {
		empty, known := emptyRecords.Load(t.shape)
		if !known {
			empty, _ = emptyRecords.LoadOrStore(t.shape, defaulted(t.shape, object.Map{}))
		}
		least = empty.(object.Map)
	}
	value, present := least[name]
	if f.omitted && (!present || slices.Contains(conditionalDefaults, name)) {
		return Type{shape: f.shape}, Sometimes
	}
	inner, _ := value.(object.Map)
	return Type{shape: f.shape, least: inner}, Always
}

func (t Type) property(name string) (Type, Presence) {
	if t.isResource {
		switch name {
		case "apiVersion", "kind":
			return Type{shape: shapeOf(reflect.TypeFor[string]())}, Always
		case "metadata":
			return Type{shape: shapeOf(reflect.TypeFor[metav1.ObjectMeta]())}, Always
		}
	}
	property, declared := t.schema.Properties[name]
	switch {
	case !declared && t.schema.XPreserveUnknownFields:
		return Type{}, Undeclared
	case !declared:
		return Type{}, Never
	case property.Default.Object != nil, t.schema.ValueValidation != nil && slices.Contains(t.schema.ValueValidation.Required, name):
		return schemaType(&property), Always
	}
	return schemaType(&property), Sometimes
}

// FieldNames lists the declared fields of a Record, in order.
func (t Type) FieldNames() (names []string) {
	switch {
	case t.shape != nil:
		names = slices.Collect(maps.Keys(t.shape.fields))
	case t.schema != nil:
		names = slices.Collect(maps.Keys(t.schema.Properties))
	}
	if t.isResource {
		names = append(names, "apiVersion", "kind", "metadata")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

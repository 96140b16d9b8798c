package kinds

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/policies/object"
)

type form int

const (
	scalarForm form = iota // Also any type with its own JSON encoding.
	recordForm             // A Go struct.
	mapForm
	listForm
)

// shape is what decoding, defaulting and encoding need to know about a Go type.
type shape struct {
	form form
	// goType gives the descriptions of a record, and the values of an enum.
	goType reflect.Type

	// canonical gives a scalar as it would be encoded again, or false if it cannot be decoded.
	canonical func(value any) (any, bool)
	// zero is a scalar's Go zero value, encoded.
	zero any

	element *shape

	fields map[string]*field
	// implied are the fields that are encoded even when the input lacks them.
	implied     []*field
	rules       []rule
	conversions []rule
}

type field struct {
	name  string
	shape *shape
	// pointer fields tell an explicit zero from no value.
	pointer bool
	// omitted fields are not encoded when they are unset.
	omitted bool
	// fallback is the default of an unset field, or nil.
	fallback any
}

// shapes is shared by all kinds, since most of them hold ObjectMeta and many a PodSpec.
var shapes = struct {
	sync.Mutex
	built shapeSet
}{built: shapeSet{}}

func shapeOf(t reflect.Type) *shape {
	shapes.Lock()
	defer shapes.Unlock()
	return shapes.built.of(t)
}

type shapeSet map[reflect.Type]*shape

func (set shapeSet) of(t reflect.Type) *shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s := set[t]; s != nil {
		return s
	}
	s := &shape{}
	set[t] = s // Before the fields, because JSONSchemaProps contains itself.
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()), t == reflect.TypeFor[[]byte]():
		*s = scalarShape(t)
	case t == reflect.TypeFor[corev1.ResourceList]():
		s.form, s.element = mapForm, &shape{canonical: canonicalResource, zero: "0"}
	case t.Kind() == reflect.Map:
		s.form, s.element = mapForm, set.of(t.Elem())
	case t.Kind() == reflect.Slice:
		s.form, s.element = listForm, set.of(t.Elem())
	case t.Kind() == reflect.Struct:
		s.form, s.fields = recordForm, map[string]*field{}
		set.addFields(s, t)
	default:
		*s = scalarShape(t)
	}
	s.goType = t
	return s
}

// addFields adds a struct's fields and defaults to a record, along with those of the structs it inlines.
func (set shapeSet) addFields(s *shape, t reflect.Type) {
	defaults := allDefaults()[t]
	for goField := range t.Fields() {
		tag := strings.Split(goField.Tag.Get("json"), ",")
		if goField.Anonymous && tag[0] == "" {
			set.addFields(s, goField.Type)
			continue
		}
		if !goField.IsExported() || tag[0] == "-" {
			continue
		}
		f := &field{
			name:    tag[0],
			shape:   set.of(goField.Type),
			pointer: goField.Type.Kind() == reflect.Pointer,
			omitted: slices.Contains(tag[1:], "omitzero") ||
				slices.Contains(tag[1:], "omitempty") && goField.Type.Kind() != reflect.Struct,
			fallback: defaults.values[tag[0]],
		}
		if f.name == "" {
			f.name = goField.Name
		}
		s.fields[f.name] = f
		if !f.omitted || f.fallback != nil {
			s.implied = append(s.implied, f)
		}
	}
	s.rules = append(s.rules, defaults.rules...)
	s.conversions = append(s.conversions, defaults.conversions...)
}

// unset reports whether a decoded value leaves the Go field at its zero value, or empty.
func (f *field) unset(value any) bool {
	if f.pointer {
		return value == nil
	}
	switch value := value.(type) {
	case object.Map:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

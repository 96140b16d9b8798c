package policies

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

// decode fills object from encoded, the manifest's JSON. An unknown field is a problem, but the object
// is still decoded; with a value of the wrong type it is not.
func (m parsed) decode(encoded []byte, object any) (problems []problem, decoded bool) {
	// A JSON decoder stops at the first wrong type and does not say in which item it was.
	var v validator
	v.shape(nil, m.Node, reflect.TypeOf(object))
	err := utiljson.Unmarshal(encoded, object)
	if err != nil && len(v.problems) == 0 {
		v.add(field.InternalError(field.NewPath("kind"), err))
	}
	return v.problems, err == nil
}

// shape reports all of node that does not fit the Go type.
func (v *validator) shape(path *field.Path, node *yamldoc.Node, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case node.Kind == yamldoc.Scalar && node.Scalar == nil: // Null fits every type.
	case t == reflect.TypeFor[[]byte]():
		v.leaf(path, node, t, "base64 text")
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		v.leaf(path, node, t, "a valid "+t.Name())
	case kind == reflect.Struct && node.Kind == yamldoc.Mapping:
		v.structShape(path, node, jsonFields(t))
	case kind == reflect.Map && node.Kind == yamldoc.Mapping:
		for _, f := range node.Fields {
			v.shape(path.Key(f.Key), f.Value, t.Elem())
		}
	case kind == reflect.Slice && node.Kind == yamldoc.Sequence:
		for i, item := range node.Items {
			v.shape(path.Index(i), item, t.Elem())
		}
	case kind == reflect.Struct || kind == reflect.Map:
		v.wrongType(path, node, "a mapping")
	case kind == reflect.Slice:
		v.wrongType(path, node, "a list")
	case kind == reflect.String:
		if _, ok := node.Scalar.(string); !ok {
			v.wrongType(path, node, "a string (in quotes)")
		}
	case kind == reflect.Bool:
		v.leaf(path, node, t, "true or false")
	default:
		v.leaf(path, node, t, fmt.Sprintf("an integer (%s)", kind))
	}
}

func (v *validator) structShape(path *field.Path, node *yamldoc.Node, fields map[string]reflect.Type) {
	for _, f := range node.Fields {
		if t, known := fields[f.Key]; known {
			v.shape(path.Child(f.Key), f.Value, t)
			continue
		}
		message := fmt.Sprintf("unknown field %q", f.Key) + Suggest(f.Key, slices.Sorted(maps.Keys(fields)))
		v.problems = append(v.problems, problem{Error: field.Forbidden(path.Child(f.Key), message), message: message, atKey: true})
	}
}

func (v *validator) leaf(path *field.Path, node *yamldoc.Node, t reflect.Type, want string) {
	encoded, err := json.Marshal(node.Value())
	if err != nil || utiljson.Unmarshal(encoded, reflect.New(t).Interface()) != nil {
		v.wrongType(path, node, want)
	}
}

func (v *validator) wrongType(path *field.Path, node *yamldoc.Node, want string) {
	message := fmt.Sprintf("expected %s, but found %s", want, node.Describe())
	v.problems = append(v.problems, problem{Error: field.TypeInvalid(path, nil, message), message: message})
}

var jsonFieldsByType sync.Map // It maps a reflect.Type to a map[string]reflect.Type.

// jsonFields gives the types of a struct's fields by their JSON names.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	if known, ok := jsonFieldsByType.Load(t); ok {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous {
			maps.Copy(fields, jsonFields(f.Type))
		}
	}
	jsonFieldsByType.Store(t, fields)
	return fields
}

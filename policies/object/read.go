// Package object reads and edits unstructured objects by dotted paths, such as "spec.replicas". It is not a stable API.
//
// No function changes its input. An edit copies the maps along its path, and returns the input itself when there is nothing to change.
package object

import (
	"encoding/json"
	"errors"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// Map is a JSON object, with int64 and float64 for numbers.
type Map = map[string]any

// Get returns the value at a path, or nil.
func Get(o Map, path string) any {
	for {
		name, rest, nested := strings.Cut(path, ".")
		if !nested {
			return o[name]
		}
		o, _ = o[name].(Map)
		path = rest
	}
}

// Has reports whether a path has a value other than null.
func Has(o Map, path string) bool {
	return Get(o, path) != nil
}

// Text returns the string at a path, or "".
func Text(o Map, path string) string {
	value, _ := Get(o, path).(string)
	return value
}

// Child returns the object at a path, or nil.
func Child(o Map, path string) Map {
	value, _ := Get(o, path).(Map)
	return value
}

// List returns the list at a path, or nil.
func List(o Map, path string) []any {
	value, _ := Get(o, path).([]any)
	return value
}

// Children returns the objects of the list at a path.
func Children(o Map, path string) []Map {
	var found []Map
	for _, item := range List(o, path) {
		if item, ok := item.(Map); ok {
			found = append(found, item)
		}
	}
	return found
}

// Named finds the item of a list that has a name, or returns nil.
func Named(items []Map, name string) Map {
	for _, item := range items {
		if NameOf(item) == name {
			return item
		}
	}
	return nil
}

// NameOf returns the name of a list item, such as a container, or "" if it has none.
func NameOf(item any) string {
	o, _ := item.(Map)
	return Text(o, "name")
}

// Pick returns a new object with those of the keys that have a value.
func Pick(from Map, keys ...string) Map {
	picked := Map{}
	for _, key := range keys {
		if value := from[key]; value != nil {
			picked[key] = value
		}
	}
	return picked
}

// DecodeStrictly fills a Go value from unstructured content, and refuses each field that it lacks. Whole numbers stay int64.
func DecodeStrictly(content, into any) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, into, strictjson.DisallowUnknownFields)
	return errors.Join(append(unknown, err)...)
}

package object

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Set puts a value at a path, and creates missing parents.
func Set(o Map, path string, value any) Map {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		value = Set(Child(o, name), rest, value)
	}
	return SetKey(o, name, value)
}

// SetKey is Set for a key that may hold dots, such as a label's.
func SetKey(o Map, key string, value any) Map {
	if old, found := o[key]; found && Same(old, value) {
		return o
	}
	edited := make(Map, len(o)+1)
	maps.Copy(edited, o)
	edited[key] = value
	return edited
}

// SetKeys puts entries into the map at a path.
func SetKeys(o Map, path string, entries Map) Map {
	edited := MapEdit{Entries: Child(o, path)}
	for key, value := range entries {
		edited.Set(key, value)
	}
	return Set(o, path, edited.Entries)
}

// Append adds an item to the end of the list at a path.
func Append(o Map, path string, item any) Map {
	return Set(o, path, append(slices.Clip(List(o, path)), item))
}

// Fill sets a path that has no value.
func Fill(o Map, path string, value any) Map {
	if Has(o, path) || value == nil {
		return o
	}
	return Set(o, path, value)
}

// FillKeys adds the entries that the map at a path lacks.
func FillKeys(o Map, path string, entries Map) Map {
	filled := Child(o, path)
	for key, value := range entries {
		if _, found := filled[key]; !found {
			filled = SetKey(filled, key, value)
		}
	}
	if len(filled) == 0 {
		return o
	}
	return Set(o, path, filled)
}

// Remove deletes the value at a path, if there is one.
func Remove(o Map, path string) Map {
	name, rest, nested := strings.Cut(path, ".")
	if _, found := o[name]; !found {
		return o
	}
	if nested {
		return Edit(o, name, func(parent Map) Map { return Remove(parent, rest) })
	}
	edited := maps.Clone(o)
	delete(edited, name)
	return edited
}

// Edit changes the object at a path, if there is one.
func Edit(o Map, path string, change func(Map) Map) Map {
	if found := Child(o, path); found != nil {
		return Set(o, path, change(found))
	}
	return o
}

// EditEach changes every object of the list at a path.
func EditEach(o Map, path string, change func(Map) Map) Map {
	items := List(o, path)
	edited := ListEdit{Items: items}
	for i, item := range items {
		if item, ok := item.(Map); ok {
			edited.Set(i, change(item))
		}
	}
	if !edited.copied {
		return o
	}
	return Set(o, path, edited.Items)
}

// Same reports whether two values are equal scalars, or the very same map or slice.
func Same(a, b any) bool {
	switch a := a.(type) {
	case Map:
		b, ok := b.(Map)
		return ok && reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
	case []any:
		b, ok := b.([]any)
		return ok && len(a) == len(b) && (a == nil) == (b == nil) && (len(a) == 0 || &a[0] == &b[0])
	case nil, string, bool, int64, float64:
		return a == b
	}
	return false
}

// MapEdit makes many changes to a map for the price of at most one copy.
type MapEdit struct {
	Entries Map
	copied  bool
}

// Set puts a value under a key.
func (e *MapEdit) Set(key string, value any) {
	if old, found := e.Entries[key]; !found || !Same(old, value) {
		e.own()
		e.Entries[key] = value
	}
}

// Remove deletes a key.
func (e *MapEdit) Remove(key string) {
	if _, found := e.Entries[key]; found {
		e.own()
		delete(e.Entries, key)
	}
}

func (e *MapEdit) own() {
	if !e.copied {
		e.Entries, e.copied = maps.Clone(e.Entries), true
	}
	if e.Entries == nil {
		e.Entries = Map{}
	}
}

// ListEdit makes many changes to a list for the price of at most one copy.
type ListEdit struct {
	Items  []any
	copied bool
}

// Set replaces an item.
func (e *ListEdit) Set(i int, value any) {
	if Same(e.Items[i], value) {
		return
	}
	if !e.copied {
		e.Items, e.copied = slices.Clone(e.Items), true
	}
	e.Items[i] = value
}

package kinds

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// object is a JSON object. The functions below read and edit one by dotted paths, such as "spec.replicas".
// An edit copies the maps along its path, and returns its input when there is nothing to change.
type object = map[string]any

func get(o object, path string) any {
	for {
		name, rest, nested := strings.Cut(path, ".")
		if !nested {
			return o[name]
		}
		o, _ = o[name].(object)
		path = rest
	}
}

func has(o object, path string) bool {
	return get(o, path) != nil
}

func text(o object, path string) string {
	value, _ := get(o, path).(string)
	return value
}

func child(o object, path string) object {
	value, _ := get(o, path).(object)
	return value
}

func list(o object, path string) []any {
	value, _ := get(o, path).([]any)
	return value
}

// children returns the objects of the list at a path.
func children(o object, path string) []object {
	var found []object
	for _, item := range list(o, path) {
		if item, ok := item.(object); ok {
			found = append(found, item)
		}
	}
	return found
}

// set puts a value at a path, and creates missing parents.
func set(o object, path string, value any) object {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		value = set(child(o, name), rest, value)
	}
	return setKey(o, name, value)
}

// setKey is set for a key that may hold dots, such as a label's.
func setKey(o object, key string, value any) object {
	if old, found := o[key]; found && Same(old, value) {
		return o
	}
	edited := make(object, len(o)+1)
	maps.Copy(edited, o)
	edited[key] = value
	return edited
}

// setKeys puts entries into the map at a path.
func setKeys(o object, path string, entries object) object {
	edited := mapEdit{entries: child(o, path)}
	for key, value := range entries {
		edited.set(key, value)
	}
	return set(o, path, edited.entries)
}

// appendTo adds an item to the end of the list at a path.
func appendTo(o object, path string, item any) object {
	return set(o, path, append(slices.Clip(list(o, path)), item))
}

// named finds the item of a list that has a name, or returns nil.
func named(items []object, name string) object {
	for _, item := range items {
		if NameOf(item) == name {
			return item
		}
	}
	return nil
}

// fill sets a path that has no value.
func fill(o object, path string, value any) object {
	if has(o, path) || value == nil {
		return o
	}
	return set(o, path, value)
}

// fillKeys adds the entries that the map at a path lacks.
func fillKeys(o object, path string, entries object) object {
	filled := child(o, path)
	for key, value := range entries {
		if _, found := filled[key]; !found {
			filled = setKey(filled, key, value)
		}
	}
	if len(filled) == 0 {
		return o
	}
	return set(o, path, filled)
}

func remove(o object, path string) object {
	name, rest, nested := strings.Cut(path, ".")
	if _, found := o[name]; !found {
		return o
	}
	if nested {
		return edit(o, name, func(parent object) object { return remove(parent, rest) })
	}
	edited := maps.Clone(o)
	delete(edited, name)
	return edited
}

// edit changes the object at a path, if there is one.
func edit(o object, path string, change func(object) object) object {
	if found := child(o, path); found != nil {
		return set(o, path, change(found))
	}
	return o
}

// editEach changes every object of the list at a path.
func editEach(o object, path string, change func(object) object) object {
	items := list(o, path)
	edited := listEdit{items: items}
	for i, item := range items {
		if item, ok := item.(object); ok {
			edited.set(i, change(item))
		}
	}
	if !edited.copied {
		return o
	}
	return set(o, path, edited.items)
}

// Same reports whether two values are equal scalars, or the very same map or slice.
func Same(a, b any) bool {
	switch a := a.(type) {
	case object:
		b, ok := b.(object)
		return ok && reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
	case []any:
		b, ok := b.([]any)
		return ok && len(a) == len(b) && (a == nil) == (b == nil) && (len(a) == 0 || &a[0] == &b[0])
	case nil, string, bool, int64, float64:
		return a == b
	}
	return false
}

// mapEdit makes many changes to a map for the price of at most one copy.
type mapEdit struct {
	entries object
	copied  bool
}

func (e *mapEdit) set(key string, value any) {
	if old, found := e.entries[key]; !found || !Same(old, value) {
		e.own()
		e.entries[key] = value
	}
}

func (e *mapEdit) remove(key string) {
	if _, found := e.entries[key]; found {
		e.own()
		delete(e.entries, key)
	}
}

func (e *mapEdit) own() {
	if !e.copied {
		e.entries, e.copied = maps.Clone(e.entries), true
	}
	if e.entries == nil {
		e.entries = object{}
	}
}

// listEdit makes many changes to a list for the price of at most one copy.
type listEdit struct {
	items  []any
	copied bool
}

func (e *listEdit) set(i int, value any) {
	if Same(e.items[i], value) {
		return
	}
	if !e.copied {
		e.items, e.copied = slices.Clone(e.items), true
	}
	e.items[i] = value
}

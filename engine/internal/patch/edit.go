package patch

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"unsafe"

	"github.com/celgate/celgate/policies/object"
)

// editor applies the ordinary steps of a JSON patch to the object itself, with no text in between.
// It gives up on anything else, errors included, and leaves that to json-patch.
type editor struct {
	// own has the maps and lists that earlier steps have copied, which later ones may change in place.
	own map[unsafe.Pointer]bool
	// isLast is set for the last step, whose copies need no note.
	isLast     bool
	testFailed bool
}

// editDirectly gives nil for a failed `test`.
func editDirectly(original map[string]any, steps []step) (edited map[string]any, ok bool) {
	var e editor
	var current any = original
	for i := range steps {
		e.isLast = i == len(steps)-1
		if !steps[i].ordinary {
			return nil, false
		}
		if current, ok = e.edit(current, steps[i].keys, &steps[i]); !ok {
			return nil, e.testFailed
		}
	}
	return current.(map[string]any), true
}

func (e *editor) edit(container any, keys []string, s *step) (edited any, ok bool) {
	switch container := container.(type) {
	case map[string]any:
		return e.editMap(container, keys, s)
	case []any:
		return e.editList(container, keys, s)
	}
	return nil, false
}

// next gives what takes the place of a value that is there.
func (e *editor) next(old any, keys []string, s *step) (now any, ok bool) {
	switch {
	case len(keys) > 1:
		return e.edit(old, keys[1:], s)
	case s.op == "test":
		_, isText := old.(string)
		_, isBool := old.(bool)
		isComparable := (isText || isBool) && reflect.TypeOf(old) == reflect.TypeOf(s.content)
		e.testFailed = isComparable && old != s.content
		return old, isComparable && !e.testFailed
	case object.Equal(old, s.content):
		return old, true
	}
	return s.content, true
}

func (e *editor) editMap(entries map[string]any, keys []string, s *step) (edited any, ok bool) {
	old, exists := entries[keys[0]]
	now, removes := s.content, s.op == "remove" && len(keys) == 1
	if entries == nil || !exists && (len(keys) > 1 || s.op != "add") {
		return nil, false
	}
	if exists && !removes {
		if now, ok = e.next(old, keys, s); !ok || object.Same(old, now) {
			return entries, ok
		}
	}
	if !e.own[reflect.ValueOf(entries).UnsafePointer()] {
		entries = maps.Clone(entries)
		e.note(reflect.ValueOf(entries).UnsafePointer())
	}
	if removes {
		delete(entries, keys[0])
	} else {
		entries[keys[0]] = now
	}
	return entries, true
}

func (e *editor) editList(items []any, keys []string, s *step) (edited any, ok bool) {
	inserts := s.op == "add" && len(keys) == 1
	i, err := len(items), error(nil)
	if keys[0] != "-" {
		i, err = strconv.Atoi(keys[0])
	}
	if items == nil || err != nil || i < 0 || i > len(items) || i == len(items) && !inserts {
		return nil, false
	}
	removes := s.op == "remove" && len(keys) == 1
	var now any
	if !inserts && !removes {
		if now, ok = e.next(items[i], keys, s); !ok || object.Same(items[i], now) {
			return items, ok
		}
	}
	if !e.own[unsafe.Pointer(unsafe.SliceData(items))] {
		items = append(make([]any, 0, len(items)+1), items...)
	}
	switch {
	case inserts:
		items = slices.Insert(items, i, s.content)
	case removes:
		items = slices.Delete(items, i, i+1)
	default:
		items[i] = now
	}
	e.note(unsafe.Pointer(unsafe.SliceData(items)))
	return items, true
}

func (e *editor) note(copied unsafe.Pointer) {
	if e.isLast {
		return
	}
	if e.own == nil {
		e.own = map[unsafe.Pointer]bool{}
	}
	e.own[copied] = true
}

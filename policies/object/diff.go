package object

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Operation is one step of an RFC 6902 patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value *any   `json:"value,omitempty"` // It is a pointer, because null is a value.
}

// Diff returns the operations that turn before into after, in a stable order.
func Diff(before, after map[string]any) []Operation {
	var d differ
	d.value(make([]byte, 0, 128), before, after)
	return d.operations
}

// differ builds each path in the spare room of its parent's, and copies only those that it reports.
type differ struct{ operations []Operation }

func (d *differ) put(op string, path []byte, value any) {
	d.operations = append(d.operations, Operation{op, string(path), &value})
}

func (d *differ) remove(path []byte) {
	d.operations = append(d.operations, Operation{Op: "remove", Path: string(path)})
}

func (d *differ) value(path []byte, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			d.object(path, before, after)
			return
		}
	case []any:
		// Kubernetes makes a nil slice of an empty list in an initializer. CEL still sees a list, and JSON null.
		if after, _ := after.([]any); after != nil {
			d.list(path, before, after)
			return
		}
	}
	if !Same(before, after) {
		d.put("replace", path, after)
	}
}

var escaper = strings.NewReplacer("~", "~0", "/", "~1")

func (d *differ) object(path []byte, before, after map[string]any) {
	changed, common := make([]string, 0, 4), 0
	for key, now := range after {
		old, existed := before[key]
		if existed {
			common++
		}
		if !existed || !Same(old, now) {
			changed = append(changed, key)
		}
	}
	if common < len(before) {
		for key := range before {
			if _, kept := after[key]; !kept {
				changed = append(changed, key)
			}
		}
	}
	slices.Sort(changed)
	for _, key := range changed {
		old, existed := before[key]
		now, kept := after[key]
		switch at := append(append(path, '/'), escaper.Replace(key)...); {
		case !kept:
			d.remove(at)
		case !existed:
			d.put("add", at, now)
		default:
			d.value(at, old, now)
		}
	}
}

// lookahead bounds the search for an element that insertions or removals have moved, which keeps a diff linear.
const lookahead = 64

func (d *differ) list(path []byte, before, after []any) {
	for len(before) > 0 && len(after) > 0 && Equal(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	for i := 0; len(before) > 0 || i < len(after); {
		at, rest := strconv.AppendInt(append(path, '/'), int64(i), 10), after[i:]
		switch {
		case len(before) == 0 || comesLater(before[0], rest, len(rest)-len(before)):
			d.put("add", at, rest[0])
			i++
		case len(rest) == 0 || comesLater(rest[0], before, len(before)-len(rest)):
			d.remove(at)
			before = before[1:]
		default:
			if !Same(before[0], rest[0]) {
				d.value(at, before[0], rest[0])
			}
			before, i = before[1:], i+1
		}
	}
}

// comesLater reports whether item's counterpart is not the first of a list, but among the next few.
func comesLater(item any, list []any, few int) bool {
	if few <= 0 {
		return false
	}
	return slices.IndexFunc(list[:min(few, lookahead)+1], func(other any) bool {
		return Equal(item, other) || (NameOf(item) != "" && NameOf(item) == NameOf(other))
	}) > 0
}

// Equal compares unstructured values, and does not look into what they share.
func Equal(a, b any) bool {
	if Same(a, b) {
		return true
	}
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && (a == nil) == (b == nil) && slices.EqualFunc(a, b, Equal)
	case nil, string, bool, int64, float64:
		return false
	}
	return reflect.DeepEqual(a, b)
}

package kinds

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies/object"
)

// walker gives the result of a typed decode, defaulting and encode without making the typed object.
// Each method takes a value and its counterpart in the normal object that was edited, nil if it has none,
// and skips what the two share.
type walker struct {
	root   *shape
	before object.Map
	// converts adds the effects of the server's conversion to its internal version and back.
	converts bool

	mistyped bool
	// settledSpec stands for the earlier spec of a new object. The rules of the whole object still apply.
	settledSpec object.Map
	// unknown holds the paths of dropped fields. They are built backwards, so a clean walk pays nothing for them.
	unknown []string
	// newer holds the fields of before that our Go types lack, once any such field has been met.
	newer map[newerField]bool
}

type newerField struct {
	record *shape
	name   string
}

func (w *walker) value(s *shape, old, value any) any {
	if value == nil {
		if s.form == recordForm {
			return w.record(s, nil, object.Map{})
		}
		return s.zero
	}
	entries, isObject := value.(object.Map)
	items, isList := value.([]any)
	oldEntries, _ := old.(object.Map)
	oldItems, _ := old.([]any)
	switch {
	case s.form == recordForm && isObject:
		return w.record(s, oldEntries, entries)
	case s.form == mapForm && isObject:
		return w.entries(s, oldEntries, entries)
	case s.form == listForm && isList:
		return w.items(s, oldItems, items)
	case s.form == scalarForm:
		if canonical, ok := s.canonical(value); ok {
			return canonical
		}
	}
	w.mistyped = true
	return nil
}

func (w *walker) record(s *shape, old, o object.Map) object.Map {
	edited := object.MapEdit{Entries: o}
	for name, value := range o {
		oldValue, had := old[name]
		if w.settledSpec != nil && s == w.root && name == "spec" {
			oldValue = w.settledSpec
		}
		if had && object.Same(oldValue, value) {
			continue
		}
		if f := s.fields[name]; f != nil {
			w.field(&edited, f, oldValue, value)
		} else if !w.serverKnows(s, name) {
			w.unknown = append(w.unknown, "."+name)
			edited.Remove(name)
		}
	}
	for _, f := range s.implied {
		_, present := o[f.name]
		_, had := old[f.name]
		// A field that the server itself left out is one that its version does not imply.
		if !present && (had || old == nil) {
			w.field(&edited, f, nil, nil)
		}
	}

	o = edited.Entries
	if w.mistyped {
		return o
	}
	for _, apply := range s.rules {
		// Likewise, a rule that would change what the server sent is not one of its rules.
		if defaulted := apply(o); !object.Same(defaulted, o) && (old == nil || object.Same(apply(old), old)) {
			o = defaulted
		}
	}
	if w.converts {
		for _, convert := range s.conversions {
			o = convert(o)
		}
	}
	return o
}

func (w *walker) field(record *object.MapEdit, f *field, old, value any) {
	if value != nil || !f.pointer {
		known := len(w.unknown)
		value = w.value(f.shape, old, value)
		w.prefixUnknown(known, f.name)
	}
	switch unset := f.unset(value); {
	case unset && f.fallback != nil:
		record.Set(f.name, f.fallback)
	case unset && f.omitted:
		record.Remove(f.name)
	default:
		record.Set(f.name, value)
	}
}

func (w *walker) entries(s *shape, old, o object.Map) object.Map {
	edited := object.MapEdit{Entries: o}
	for key, value := range o {
		if oldValue, had := old[key]; !had || !object.Same(oldValue, value) {
			known := len(w.unknown)
			edited.Set(key, w.value(s.element, oldValue, value))
			w.prefixUnknown(known, key)
		}
	}
	return edited.Entries
}

func (w *walker) items(s *shape, old, items []any) []any {
	return editChanged(old, items, func(i int, old, item any) any {
		known := len(w.unknown)
		item = w.value(s.element, old, item)
		for j := known; j < len(w.unknown); j++ {
			w.unknown[j] = fmt.Sprintf("[%d]%s", i, w.unknown[j])
		}
		return item
	})
}

// prefixUnknown puts a name before the paths found since there were known of them.
func (w *walker) prefixUnknown(known int, name string) {
	for i := known; i < len(w.unknown); i++ {
		w.unknown[i] = "." + name + w.unknown[i]
	}
}

// unknownPaths lists the dropped fields in order.
func (w *walker) unknownPaths() []string {
	var paths []string
	for _, path := range w.unknown {
		paths = append(paths, path[len("."):])
	}
	slices.Sort(paths)
	return paths
}

// serverKnows reports whether before has a field in any record of a shape, so that the field may move with its record.
func (w *walker) serverKnows(s *shape, name string) bool {
	if w.newer == nil {
		w.newer = map[newerField]bool{}
		w.findNewer(w.root, w.before)
	}
	return w.newer[newerField{s, name}]
}

func (w *walker) findNewer(s *shape, value any) {
	entries, _ := value.(object.Map)
	items, _ := value.([]any)
	switch s.form {
	case recordForm:
		for name, entry := range entries {
			if f := s.fields[name]; f != nil {
				w.findNewer(f.shape, entry)
			} else {
				w.newer[newerField{s, name}] = true
			}
		}
	case mapForm:
		for _, entry := range entries {
			w.findNewer(s.element, entry)
		}
	case listForm:
		for _, item := range items {
			w.findNewer(s.element, item)
		}
	}
}

// typeError lets the real decoder say what is wrong, so that the words are kube-apiserver's.
func typeError(goType reflect.Type, o object.Map) error {
	if err := transcode(o, reflect.New(goType).Interface()); err != nil {
		return err
	}
	return fmt.Errorf("%s holds a Go value that is not unstructured JSON", goType.Name())
}

func unknownFieldsError(paths []string) error {
	errs := make([]error, len(paths))
	for i, path := range paths {
		errs[i] = fmt.Errorf("unknown field %q", path)
	}
	return runtime.NewStrictDecodingError(errs)
}

package patch

import (
	"fmt"
	"maps"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// position is a place in a kind's schema.
//
// A structured merge validates and copies all of both sides. So it is given the object narrowed to the fields that
// the configuration names, and its result is widened again. That also carries over fields newer than the schema.
type position struct {
	schema *schema.Schema
	of     schema.TypeRef
}

func (p position) atom() schema.Atom {
	atom, _ := p.schema.Resolve(p.of) // The merge reports a type that does not resolve.
	return atom
}

func (p position) field(m *schema.Map, name string) position {
	if field, ok := m.FindField(name); ok {
		return position{p.schema, field.Type}
	}
	return position{p.schema, m.ElementType}
}

func granular(m *schema.Map) bool { return m != nil && m.ElementRelationship != schema.Atomic }

// narrow keeps of live what any of the patches may change. Where a patch has another shape, null for one, it keeps all.
func (p position) narrow(live any, patches []any) any {
	switch atom := p.atom(); live := live.(type) {
	case map[string]any:
		if granular(atom.Map) {
			return p.narrowObject(atom.Map, live, patches)
		}
	case []any:
		if indexByKeys(atom.List, live) != nil {
			return p.narrowList(atom.List, live, patches)
		}
	}
	return live
}

func (p position) narrowObject(m *schema.Map, live map[string]any, patches []any) map[string]any {
	below := map[string][]any{}
	for _, patch := range patches {
		fields, ok := patch.(map[string]any)
		if !ok {
			return live
		}
		for name, v := range fields {
			below[name] = append(below[name], v)
		}
	}
	narrowed := make(map[string]any, len(below))
	for name, patches := range below {
		if v, ok := live[name]; ok {
			narrowed[name] = p.field(m, name).narrow(v, patches)
		}
	}
	return narrowed
}

// narrowList keeps every element's keys, on which the order of the result depends.
func (p position) narrowList(l *schema.List, live []any, patches []any) []any {
	byKey := map[string][]any{}
	for _, patch := range patches {
		items, ok := patch.([]any)
		if !ok {
			return live
		}
		for _, item := range items {
			// Only the first key is compared: others may be left to their defaults.
			first := keyOf(l.Keys[:1], item)
			if first == "" {
				return live
			}
			byKey[first] = append(byKey[first], item)
		}
	}
	narrowed := make([]any, len(live))
	for i, item := range live {
		keys := make(map[string]any, len(l.Keys))
		for _, name := range l.Keys {
			keys[name] = item.(map[string]any)[name]
		}
		if patches := byKey[keyOf(l.Keys[:1], item)]; patches != nil {
			maps.Copy(keys, position{p.schema, l.ElementType}.narrow(item, patches).(map[string]any))
		}
		narrowed[i] = keys
	}
	return narrowed
}

// widen lays the result of a merge over live. A merge removes nothing from what narrow narrows.
func (p position) widen(live, merged any) any {
	switch merged := merged.(type) {
	case map[string]any:
		if object, ok := live.(map[string]any); ok {
			if m := p.atom().Map; granular(m) {
				return edit(object, merged, func(name string, v any) any { return p.field(m, name).widen(object[name], v) })
			}
		}
	case []any:
		list, _ := live.([]any)
		l := p.atom().List
		if index := indexByKeys(l, list); index != nil {
			widened := make([]any, len(merged))
			for i, item := range merged {
				widened[i] = position{p.schema, l.ElementType}.widen(index[keyOf(l.Keys, item)], item)
			}
			return widened
		}
	}
	return merged
}

func isKeyed(l *schema.List) bool {
	return l != nil && l.ElementRelationship == schema.Associative && len(l.Keys) > 0
}

// indexByKeys returns nil unless the list is merged by key, and each element has keys of its own.
func indexByKeys(l *schema.List, list []any) map[string]any {
	if !isKeyed(l) || len(list) == 0 {
		return nil
	}
	index := make(map[string]any, len(list))
	for _, item := range list {
		key := keyOf(l.Keys, item)
		if _, twice := index[key]; twice || key == "" {
			return nil
		}
		index[key] = item
	}
	return index
}

// keyOf is empty when an element lacks one of the keys.
func keyOf(names []string, item any) (key string) {
	object, _ := item.(map[string]any)
	if text, isText := object[names[0]].(string); isText && len(names) == 1 && text != "" && text[0] > '9' {
		return text // It cannot be taken for any key below, which starts with # or a digit.
	}
	for _, name := range names {
		switch v := plain(object[name]).(type) {
		case nil:
			return ""
		case string:
			key += strconv.Itoa(len(v)) + ":" + v
		default:
			key += fmt.Sprint("#", v, ";")
		}
	}
	return key
}

package values

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/types/ref"
	"github.com/valyala/fastjson"
)

// content gives an entry as unstructured content. What no policy has read goes there straight from the parser.
func (m *Map) content(i int) any {
	if node, isParsed := m.entries[i].source.(*Node); isParsed && m.entries[i].value == nil {
		return m.document.content(node.raw())
	}
	return Native(m.ValueAt(i))
}

func (d *Document) content(v *fastjson.Value) any {
	switch {
	case v == nil:
		return nil
	case v.Type() == fastjson.TypeString:
		return d.text(v.GetStringBytes())
	case v.Type() == fastjson.TypeObject:
		entries := make(map[string]any, v.GetObject().Len())
		v.GetObject().Visit(func(key []byte, field *fastjson.Value) { entries[d.text(key)] = d.content(field) })
		return entries
	case v.Type() == fastjson.TypeArray:
		items := make([]any, len(v.GetArray()))
		for i, item := range v.GetArray() {
			items[i] = d.content(item)
		}
		return items
	}
	return Native(d.parsed(v))
}

// Without is Value, but may leave out the field at a path, to save converting it. It reports whether it did.
func (m *Map) Without(path ...string) (content map[string]any, omitted bool) {
	if m.native != nil {
		return m.native, false
	}
	content = make(map[string]any, len(m.entries))
	for i := range m.entries {
		key := m.document.key(m.entries[i].key)
		switch {
		case key == path[0] && len(path) == 1:
			omitted = true
		case key == path[0] && m.Map(key) != nil:
			content[key], omitted = m.Map(key).Without(path[1:]...)
		default:
			content[key] = m.content(i)
		}
	}
	return content, omitted
}

// Outline names some fields of an object, or of each object of a list. A field whose outline is nil is meant whole.
type Outline map[string]Outline

// Pick is Native, but may leave out what is not in an outline, to save converting it.
func Pick(v ref.Val, outline Outline) any {
	switch v := v.(type) {
	case *Map:
		if outline == nil || v.native != nil {
			break
		}
		content := map[string]any{}
		for i := range v.entries {
			if inner, wanted := outline[v.entries[i].key]; wanted && inner == nil {
				content[v.document.key(v.entries[i].key)] = v.content(i)
			} else if wanted {
				content[v.document.key(v.entries[i].key)] = Pick(v.ValueAt(i), inner)
			}
		}
		return content
	case *List:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = Pick(item, outline)
		}
		return items
	}
	return Native(v)
}

// Revise gives the value of after, where old is that of before. It keeps the parts of old that same finds unchanged,
// so they are not converted again, and those that neither content has.
func (d *Document) Revise(old ref.Val, before, after any, same func(a, b any) bool) ref.Val {
	if same(before, after) {
		return old
	}
	switch old := old.(type) {
	case *Map:
		was, _ := before.(map[string]any)
		if now, isMap := after.(map[string]any); isMap {
			return d.reviseMap(old, was, now, same)
		}
	case *List:
		was, _ := before.([]any)
		if now, isList := after.([]any); isList && len(was) == len(old.items) && len(now) == len(was) {
			list := d.newList(len(now))
			for i := range now {
				list.items[i] = d.Revise(old.items[i], was[i], now[i], same)
			}
			return list
		}
	}
	return d.Value(after)
}

func (d *Document) reviseMap(old *Map, before, after map[string]any, same func(a, b any) bool) *Map {
	entries, kept := d.entries.take(len(old.entries) + max(len(after)-len(before), 0))[:0], 0
	for _, e := range old.entries {
		was, existed := before[e.key]
		now, exists := after[e.key]
		switch {
		case existed && !exists:
			continue
		case existed && e.value != nil:
			e.value = d.Revise(e.value, was, now, same)
		case exists && (!existed || !same(was, now)):
			e.value, e.source = nil, now
		}
		if existed {
			kept++
		}
		entries = append(entries, e)
	}
	// A key that is there twice is counted twice, so then the count proves nothing.
	if kept != len(after) || len(old.entries) != len(before) {
		for key, now := range after {
			if _, existed := before[key]; !existed && old.Field(key) == nil {
				entries = append(entries, entry{key: key, source: now})
			}
		}
		slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	}
	m := d.newMap(0)
	m.entries = entries
	return m
}

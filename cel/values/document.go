// Package values shows JSON to CEL. Its maps and lists answer as cel-go's own do for an unstructured object,
// but they convert a field only when it is first read, keep the result, and iterate in a fixed order.
// It is not a stable API.
package values

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/valyala/fastjson"
)

// MaxDepth is the deepest nesting that Parse accepts.
const MaxDepth = fastjson.MaxDepth

// ErrSyntax says nothing of the text at fault, which may be a Secret's.
var ErrSyntax = errors.New("not JSON, or nested too deeply")

// Document owns the values of one request, for one goroutine. Its maps and lists are valid until Reset;
// strings are copies and stay valid.
type Document struct {
	parser   fastjson.Parser
	deferred deferred
	maps     slab[Map]
	entries  slab[entry]
	lists    slab[List]
	items    slab[ref.Val]
	digits   []byte // It has the text of the latest number.
	// texts has the latest strings. It is never reused, so they stay valid.
	texts strings.Builder
}

// Reset makes the document's memory available to the next request.
func (d *Document) Reset() {
	d.maps.reset()
	d.entries.reset()
	d.lists.reset()
	d.items.reset()
}

// Parse copies text and returns its root. Long lists are parsed only when Value reaches them,
// so a caller that walks the result by itself must use ParseWhole.
func (d *Document) Parse(text []byte) (*Node, error) {
	return d.ParseWhole(d.deferred.cut(text))
}

// ParseWhole is Parse with nothing put off.
func (d *Document) ParseWhole(text []byte) (*Node, error) {
	root, err := d.parser.ParseBytes(text)
	if err != nil {
		return nil, ErrSyntax
	}
	return (*Node)(root), nil
}

// Value wraps parsed JSON (a *Node) or unstructured content, which must not change afterwards.
// A CEL value stays as it is.
func (d *Document) Value(source any) ref.Val {
	switch source := source.(type) {
	case *Node:
		return d.parsed(source.raw())
	case map[string]any:
		m := d.Record(source)
		m.native = source
		return m
	case []any:
		list := d.newList(len(source))
		for i, item := range source {
			list.items[i] = d.Value(item)
		}
		return list
	}
	return types.DefaultTypeAdapter.NativeToValue(source)
}

// Record wraps fields of either sort that Value takes.
func (d *Document) Record(fields map[string]any) *Map { return d.Extend(&Map{}, fields) }

// Extend is Record for an object that first has the entries of a shared one, with other keys.
func (d *Document) Extend(shared *Map, fields map[string]any) *Map {
	m := d.newMap(shared.Len() + len(fields))
	m.entries = append(m.entries, shared.entries...)
	for key, source := range fields {
		m.entries = append(m.entries, entry{key: key, source: source})
	}
	slices.SortFunc(m.entries[shared.Len():], func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return m
}

func (d *Document) parsed(v *fastjson.Value) ref.Val {
	if v == nil {
		return types.NullValue
	}
	switch v.Type() {
	case fastjson.TypeString:
		return types.String(d.text(v.GetStringBytes()))
	case fastjson.TypeObject:
		object := v.GetObject()
		m := d.newMap(object.Len())
		object.Visit(func(key []byte, v *fastjson.Value) {
			// The key stays in the parser's buffer. Map copies it before handing it out.
			m.entries = append(m.entries, entry{key: unsafe.String(unsafe.SliceData(key), len(key)), source: (*Node)(v)})
		})
		return m
	case fastjson.TypeArray:
		items := v.GetArray()
		list := d.newList(len(items))
		for i, item := range items {
			list.items[i] = d.parsed(item)
		}
		return list
	case fastjson.TypeNumber:
		return d.number(v)
	case fastjson.TypeTrue:
		return types.True
	case fastjson.TypeFalse:
		return types.False
	}
	return types.NullValue
}

// number is an int where Kubernetes' decoder would give one, and otherwise a double.
func (d *Document) number(v *fastjson.Value) ref.Val {
	d.digits = v.MarshalTo(d.digits[:0])
	text := unsafe.String(unsafe.SliceData(d.digits), len(d.digits))
	if text[0] == '+' {
		if list := d.parseDeferred(text); list != nil {
			return d.parsed(list)
		}
		return errMalformed()
	}
	if n, err := v.Int64(); err == nil {
		return types.Int(n)
	}
	n, err := strconv.ParseFloat(text, 64) // fastjson's own parser does not always round correctly.
	if err != nil {
		return errMalformed()
	}
	return types.Double(n)
}

// textBlock is the size of the blocks that short strings share, to save an allocation for each.
const textBlock = 2048

func (d *Document) text(raw []byte) string {
	if len(raw) > textBlock/8 {
		return string(raw)
	}
	if d.texts.Cap()-d.texts.Len() < len(raw) {
		d.texts.Reset()
		d.texts.Grow(textBlock)
	}
	d.texts.Write(raw)
	return d.texts.String()[d.texts.Len()-len(raw):]
}

// key copies a key out of the parser's buffer. Those of a map with no document are in none.
func (d *Document) key(key string) string {
	if d == nil {
		return key
	}
	return d.text(unsafe.Slice(unsafe.StringData(key), len(key)))
}

func (d *Document) newMap(size int) *Map {
	m := &d.maps.take(1)[0]
	m.document, m.entries = d, d.entries.take(size)[:0]
	return m
}

func (d *Document) newList(size int) *List {
	list := &d.lists.take(1)[0]
	list.items, list.plain, list.parsed = d.items.take(size), true, true
	return list
}

// Shared converts unstructured content whole, so that any number of goroutines may read the result.
func Shared(content any) ref.Val {
	v := (&Document{}).Value(content)
	settle(v)
	return v
}

func settle(v ref.Val) {
	switch v := v.(type) {
	case *Map:
		for i := range v.entries {
			v.KeyAt(i)
			settle(v.ValueAt(i))
		}
		if len(v.entries) > scanLimit {
			v.buildIndex()
		}
		v.document = nil
	case *List:
		for _, item := range v.items {
			settle(item)
		}
	}
}

// Native returns v as unstructured content, which the caller must not change.
func Native(v ref.Val) any {
	if _, null := v.(types.Null); null {
		return nil
	}
	return v.Value()
}

// slab hands out zeroed slices of a few large arrays.
type slab[T any] struct{ used []T }

func (s *slab[T]) take(n int) []T {
	start := len(s.used)
	if start+n > cap(s.used) {
		s.used, start = make([]T, 0, max(n, 2*cap(s.used))), 0
	}
	s.used = s.used[:start+n]
	return s.used[start : start+n : start+n]
}

func (s *slab[T]) reset() {
	clear(s.used)
	s.used = s.used[:0]
}

package values

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Map is a JSON object.
type Map struct {
	entries  []entry
	index    map[string]int
	scans    int
	native   map[string]any
	document *Document
}

type entry struct {
	key    string
	value  ref.Val // It is nil until it is read.
	source any
	boxed  ref.Val // This is the key as a CEL string. It is nil until it is read.
}

// A map of more than scanLimit keys gets an index once it has been searched scansBeforeIndex times.
const scanLimit, scansBeforeIndex = 32, 8

var _ traits.Mapper = (*Map)(nil)

// Field returns the value of a key, or nil. A nil Map has no keys.
func (m *Map) Field(key string) ref.Val {
	if m == nil {
		return nil
	}
	if len(m.entries) > scanLimit && m.indexed() {
		if i, ok := m.index[key]; ok {
			return m.ValueAt(i)
		}
		return nil
	}
	for i := len(m.entries) - 1; i >= 0; i-- { // Of two equal keys the last counts, as in Kubernetes.
		if m.entries[i].key == key {
			return m.ValueAt(i)
		}
	}
	return nil
}

// Map returns the object under a key, or nil.
func (m *Map) Map(key string) *Map {
	child, _ := m.Field(key).(*Map)
	return child
}

// Text returns the string under a key, and whether there is one.
func (m *Map) Text(key string) (string, bool) {
	text, ok := m.Field(key).(types.String)
	return string(text), ok
}

func (m *Map) indexed() bool {
	if m.index == nil {
		m.scans++
		if m.scans <= scansBeforeIndex {
			return false
		}
		m.buildIndex()
	}
	return true
}

func (m *Map) buildIndex() {
	m.index = make(map[string]int, len(m.entries))
	for i := range m.entries {
		m.index[m.entries[i].key] = i
	}
}

// Len is the number of keys.
func (m *Map) Len() int { return len(m.entries) }

// KeyAt returns the i-th key.
func (m *Map) KeyAt(i int) ref.Val {
	e := &m.entries[i]
	if e.boxed == nil {
		e.boxed = types.String(m.document.key(e.key))
	}
	return e.boxed
}

// LookUpKey is in[the i-th key of m], which spares copying the key.
func LookUpKey[T any](m *Map, i int, in map[string]T) T { return in[m.entries[i].key] }

// ValueAt returns the value of the i-th key.
func (m *Map) ValueAt(i int) ref.Val {
	e := &m.entries[i]
	if e.value == nil {
		e.value = m.document.Value(e.source)
	}
	return e.value
}

func (m *Map) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return nil, false
	}
	v := m.Field(string(name))
	return v, v != nil
}

func (m *Map) Get(key ref.Val) ref.Val {
	if v, ok := m.Find(key); ok {
		return v
	}
	return types.NewErr("no such key: %v", key)
}

func (m *Map) Contains(key ref.Val) ref.Val {
	_, ok := m.Find(key)
	return types.Bool(ok)
}

func (m *Map) Equal(other ref.Val) ref.Val {
	theirs, ok := other.(traits.Mapper)
	if !ok || theirs.Size() != m.Size() {
		return types.False
	}
	own, isOwn := other.(*Map)
	for i := 0; isOwn && own != m && i < len(m.entries); i++ {
		if v := own.Field(m.entries[i].key); v == nil || types.Equal(m.ValueAt(i), v) == types.False {
			return types.False
		}
	}
	for i := 0; !isOwn && i < len(m.entries); i++ {
		if v, ok := theirs.Find(m.KeyAt(i)); !ok || types.Equal(m.ValueAt(i), v) == types.False {
			return types.False
		}
	}
	return types.True
}

func (m *Map) Iterator() traits.Iterator { return &iterator{size: len(m.entries), at: m.KeyAt} }
func (m *Map) Size() ref.Val             { return types.Int(len(m.entries)) }
func (m *Map) IsZeroValue() bool         { return len(m.entries) == 0 }
func (m *Map) Type() ref.Type            { return types.MapType }

// Value returns a map[string]any.
func (m *Map) Value() any {
	if m.native != nil {
		return m.native
	}
	native := make(map[string]any, len(m.entries))
	for i := range m.entries {
		native[m.document.key(m.entries[i].key)] = m.content(i)
	}
	if m.document != nil { // A map without a document is shared between goroutines.
		m.native = native
	}
	return native
}

func (m *Map) stock() ref.Val { return types.DefaultTypeAdapter.NativeToValue(m.Value()) }

func (m *Map) ConvertToNative(to reflect.Type) (any, error) { return m.stock().ConvertToNative(to) }
func (m *Map) ConvertToType(to ref.Type) ref.Val            { return convert(m, to) }
func (m *Map) String() string                               { return fmt.Sprint(m.stock()) }

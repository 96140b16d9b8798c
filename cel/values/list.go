package values

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// List is a JSON array, or a list that an expression made.
type List struct {
	items []ref.Val
	// plain lists have a []any as their Value and the others a []ref.Val, as in cel-go.
	// Kubernetes checks the type names inside a patch only in the latter.
	plain bool
	// parsed lists are part of a document.
	parsed bool
}

var _ traits.Lister = (*List)(nil)

// NewList returns a list that owns items.
func NewList(items []ref.Val) *List {
	if len(items) == 0 {
		return emptyList
	}
	return &List{items: items}
}

// emptyList saves an allocation in each filter() that finds no offender.
var emptyList = &List{}

// Split is CEL's split(), which gives at most that many parts.
func Split(text, separator string, parts int) *List {
	list := &List{items: make([]ref.Val, 0, parts), plain: true}
	for part := range strings.SplitSeq(text, separator) {
		list.items = append(list.items, types.String(part))
	}
	return list
}

// Items returns the elements, which the caller must not change.
func (l *List) Items() []ref.Val { return l.items }

// CopyLimit is the most elements that Concat copies. Longer lists are chained instead, because CEL charges
// as little for joining two lists as for adding two numbers.
const CopyLimit = 256

// Concat is a + b.
func Concat(a, b traits.Lister) ref.Val {
	first, second := Len(a), Len(b)
	switch {
	case first == 0:
		return b
	case second == 0:
		return a
	case first+second > CopyLimit:
		if own, ok := a.(*List); ok {
			a = own.stock()
		}
		return a.Add(b)
	}
	return &List{items: appendItems(appendItems(make([]ref.Val, 0, first+second), a), b), plain: true}
}

// Len is the size of any list.
func Len(list traits.Lister) int {
	if own, ok := list.(*List); ok {
		return len(own.items)
	}
	return int(list.Size().(types.Int))
}

func appendItems(items []ref.Val, list traits.Lister) []ref.Val {
	if own, ok := list.(*List); ok {
		return append(items, own.items...)
	}
	for i := range Len(list) {
		items = append(items, list.Get(types.Int(i)))
	}
	return items
}

func (l *List) Add(other ref.Val) ref.Val {
	if list, ok := other.(traits.Lister); ok {
		return Concat(l, list)
	}
	return types.MaybeNoSuchOverloadErr(other)
}

func (l *List) Contains(wanted ref.Val) ref.Val {
	for _, item := range l.items {
		if equal, _ := wanted.Equal(item).(types.Bool); equal {
			return types.True
		}
	}
	return types.False
}

func (l *List) Get(index ref.Val) ref.Val {
	if i, ok := index.(types.Int); ok && i >= 0 && int(i) < len(l.items) {
		return l.items[i]
	}
	return l.stock().Get(index)
}

func (l *List) Equal(other ref.Val) ref.Val {
	theirs, ok := other.(traits.Lister)
	if !ok || Len(theirs) != len(l.items) {
		return types.False
	}
	for i, item := range l.items {
		if types.Equal(item, theirs.Get(types.Int(i))) == types.False {
			return types.False
		}
	}
	return types.True
}

func (l *List) Iterator() traits.Iterator {
	return &iterator{size: len(l.items), at: func(i int) ref.Val { return l.items[i] }}
}

func (l *List) Size() ref.Val     { return types.Int(len(l.items)) }
func (l *List) IsZeroValue() bool { return len(l.items) == 0 }
func (l *List) Type() ref.Type    { return types.ListType }

func (l *List) Value() any {
	if !l.plain {
		return l.items
	}
	native := make([]any, len(l.items))
	for i, item := range l.items {
		native[i] = Native(item)
	}
	return native
}

func (l *List) stock() traits.Lister { return types.NewRefValList(types.DefaultTypeAdapter, l.items) }

func (l *List) ConvertToNative(to reflect.Type) (any, error) { return l.stock().ConvertToNative(to) }
func (l *List) ConvertToType(to ref.Type) ref.Val            { return convert(l, to) }

func (l *List) String() string {
	return fmt.Sprint(types.NewDynamicList(types.DefaultTypeAdapter, l.Value()))
}

func convert(v ref.Val, to ref.Type) ref.Val {
	switch to {
	case v.Type():
		return v
	case types.TypeType:
		return v.Type().(ref.Val)
	}
	return types.NewErr("type conversion error from '%s' to '%s'", v.Type(), to)
}

// iterator walks a List's items or a Map's keys.
type iterator struct {
	ref.Val    // traits.Iterator requires these methods, which are never called.
	next, size int
	at         func(int) ref.Val
}

func (it *iterator) HasNext() ref.Val { return types.Bool(it.next < it.size) }

func (it *iterator) Next() ref.Val {
	if it.next == it.size {
		return nil
	}
	it.next++
	return it.at(it.next - 1)
}

package values

import (
	"reflect"

	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// partial is an object of which only some keys are known.
type partial struct {
	*Map
	guessed func()
}

// Partial wraps content that is only part of an object. It calls guessed whenever an answer depends on the rest.
func Partial(content map[string]any, guessed func()) ref.Val {
	return partial{Shared(content).(*Map), guessed}
}

func (p partial) Find(key ref.Val) (ref.Val, bool) {
	v, ok := p.Map.Find(key)
	if !ok {
		p.guessed()
	}
	if child, nested := v.(*Map); nested {
		return partial{child, p.guessed}, true
	}
	return v, ok
}

func (p partial) Get(key ref.Val) ref.Val {
	if v, ok := p.Find(key); ok {
		return v
	}
	return p.Map.Get(key)
}

func (p partial) Contains(key ref.Val) ref.Val {
	p.Find(key)
	return p.Map.Contains(key)
}

// Size is also asked for the cost of `x == null`. So it counts as a guess only for the innermost object,
// such as a set of labels, whose size a policy may really care about.
func (p partial) Size() ref.Val {
	for i := range p.entries {
		if _, nested := p.ValueAt(i).(*Map); nested {
			return p.Map.Size()
		}
	}
	return p.whole().Size()
}

func (p partial) whole() *Map {
	p.guessed()
	return p.Map
}

func (p partial) Iterator() traits.Iterator                    { return p.whole().Iterator() }
func (p partial) Equal(other ref.Val) ref.Val                  { return p.whole().Equal(other) }
func (p partial) Value() any                                   { return p.whole().Value() }
func (p partial) ConvertToNative(to reflect.Type) (any, error) { return p.whole().ConvertToNative(to) }
func (p partial) ConvertToType(to ref.Type) ref.Val            { return convert(p, to) }

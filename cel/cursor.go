package cel

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/celgate/celgate/cel/values"
)

// A loop has a first and a second variable, and an accumulator. They are kept by depth and not by name,
// so loops that differ only in their names are shared.
const accumulator, localsPerLoop = 2, 3

type loopVariables [localsPerLoop]ref.Val

func localSlot(depth, i int) int { return firstLocal + depth*localsPerLoop + i }

func (f *Frame) locals(depth int) *[localsPerLoop]memo {
	return (*[localsPerLoop]memo)(f.memos[localSlot(depth, 0):])
}

func (f *Frame) setLocals(depth int, to loopVariables) {
	locals := f.locals(depth)
	locals[0].value, locals[1].value, locals[2].value = to[0], to[1], to[2]
}

// loop is what every kind of loop has.
type loop struct {
	over   term
	depth  int
	paired bool // It has two variables: an index or key, and a value.
}

// cursor takes a loop through its turns.
type cursor struct {
	*loop
	turn, size int
	items      []ref.Val
	object     *values.Map
	list       traits.Lister
	mapper     traits.Mapper
	keys       traits.Iterator

	// A policy's variable may be first read inside a loop, and have a loop of the same depth.
	outerLocals loopVariables
	outerStamp  uint64
}

// start evaluates the range. It returns an error if there is nothing to loop over.
func (c *cursor) start(f *Frame, l *loop) ref.Val {
	switch over := l.over.eval(f).(type) {
	case *values.List:
		c.items, c.size = over.Items(), len(over.Items())
	case *values.Map:
		c.object, c.size = over, over.Len()
	case *types.Err:
		return over
	case traits.Mapper:
		c.mapper, c.keys, c.size = over, over.Iterator(), int(size(over))
	case traits.Lister:
		c.list, c.size = over, values.Len(over)
	default:
		if l.paired || over.Type().HasTrait(traits.IterableType) {
			panic(declined)
		}
		return types.NewErr("got '%T', expected iterable type", over)
	}
	locals := f.locals(l.depth)
	c.loop, c.outerLocals, c.outerStamp = l, loopVariables{locals[0].value, locals[1].value, locals[2].value}, f.stamps[firstLoopLevel+l.depth]
	return nil
}

func (c *cursor) more() bool { return c.turn < c.size }

func (c *cursor) next(f *Frame) bool {
	if !c.more() {
		return false
	}
	locals := f.locals(c.depth)
	switch {
	case c.items != nil:
		locals[0].value = c.items[c.turn]
	case c.list != nil:
		locals[0].value = c.list.Get(types.Int(c.turn))
	case c.object != nil:
		locals[0].value = c.object.KeyAt(c.turn)
	default:
		locals[0].value = c.keys.Next()
	}
	switch {
	case !c.paired:
	case c.object != nil:
		locals[1].value = c.object.ValueAt(c.turn)
	case c.mapper != nil:
		locals[1].value = c.mapper.Get(locals[0].value)
	default:
		locals[0].value, locals[1].value = types.Int(c.turn), locals[0].value
	}
	c.turn++
	f.restamp(firstLoopLevel + c.depth)
	return true
}

func (c *cursor) end(f *Frame) {
	if f.insideVariables > 0 {
		f.setLocals(c.depth, c.outerLocals)
		f.stamps[firstLoopLevel+c.depth] = c.outerStamp
	}
}

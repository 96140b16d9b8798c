package cel

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/celgate/celgate/cel/values"
)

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
	c.loop, c.outerLocals, c.outerStamp = l, f.locals[l.depth], f.stamps[firstLoopLevel+l.depth]
	return nil
}

func (c *cursor) more() bool { return c.turn < c.size }

func (c *cursor) next(f *Frame) bool {
	if !c.more() {
		return false
	}
	locals := &f.locals[c.depth]
	switch {
	case c.items != nil:
		locals[0] = c.items[c.turn]
	case c.list != nil:
		locals[0] = c.list.Get(types.Int(c.turn))
	case c.object != nil:
		locals[0] = c.object.KeyAt(c.turn)
	default:
		locals[0] = c.keys.Next()
	}
	switch {
	case !c.paired:
	case c.object != nil:
		locals[1] = c.object.ValueAt(c.turn)
	case c.mapper != nil:
		locals[1] = c.mapper.Get(locals[0])
	default:
		locals[0], locals[1] = types.Int(c.turn), locals[0]
	}
	c.turn++
	f.restamp(firstLoopLevel + c.depth)
	return true
}

func (c *cursor) end(f *Frame) {
	f.locals[c.depth], f.stamps[firstLoopLevel+c.depth] = c.outerLocals, c.outerStamp
}

package cel

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/celgate/celgate/cel/values"
)

func (b *builder) local(name string) (term, bool) {
	for depth, names := range slices.Backward(b.loops) {
		if i := slices.Index(names, name); i >= 0 {
			slot := localSlot(depth, i)
			return b.add(recipe{name: "local " + strconv.Itoa(slot), node: node{slot: int32(slot), memoLevel: alwaysValid, depends: level(firstLoopLevel + depth), instant: true}}), true
		}
	}
	return term{}, false
}

// within plans s inside a loop that binds names.
func (b *builder) within(names []string, plan func() term) term {
	b.loops = append(b.loops, names)
	defer func() { b.loops = b.loops[:len(b.loops)-1] }()
	return plan()
}

// loop recognises the expansions of the common macros, and runs any other as cel-go would.
func (b *builder) loop(s *syntax) term {
	if len(b.loops) == maxLoopDepth {
		return b.decline()
	}
	l := loop{over: b.build(s.args[0]), depth: len(b.loops), paired: s.names[1] != ""}
	inside := func(body *syntax) term { return b.within(s.names[:accumulator], func() term { return b.build(body) }) }
	step, accu := s.args[3], s.names[accumulator]
	if (step.calls(operators.LogicalAnd) || step.calls(operators.LogicalOr)) && step.args[0].isIdent(accu) {
		return b.quantifier(l, inside(step.args[1]), step.name == operators.LogicalOr)
	}
	var filter *syntax
	if step.calls(operators.Conditional) {
		filter, step = step.args[0], step.args[1]
	}
	if !step.calls(operators.Add) || step.args[1].form != listForm {
		return b.accumulate(l, s)
	}
	keep := b.constant(types.True)
	if filter != nil {
		keep = inside(filter)
	}
	return b.collect(l, keep, inside(step.args[1].args[0].args[0]))
}

func (b *builder) addLoop(name string, l loop, inside []term, n node) term {
	return b.add(recipe{name: fmt.Sprint(name, l.depth, l.paired), operands: append([]term{l.over}, inside...), binds: level(firstLoopLevel + l.depth), node: n})
}

// quantifier is all() when false is decisive, and exists() when true is.
func (b *builder) quantifier(l loop, body term, decisive types.Bool) term {
	// cel-go reads the accumulator for the condition, the step and the result, and calls one or two functions on it.
	conditionCost := uint64(2)
	if decisive {
		conditionCost++
	}
	return b.addLoop(fmt.Sprint("quantifier ", decisive), l, []term{body}, node{boolean: true, run: func(f *Frame) ref.Val {
		var turns cursor
		if err := turns.start(f, &l); err != nil {
			return err
		}
		var result ref.Val = !decisive
		for turns.next(f) {
			f.charge(conditionCost + 1)
			v := body.eval(f)
			if truth, ok := v.(types.Bool); !ok && !isError(result) {
				result = types.MaybeNoSuchOverloadErr(v)
			} else if ok && truth == decisive {
				result = v
				if turns.more() {
					f.cost += conditionCost
				}
				break
			}
		}
		turns.end(f)
		f.cost++
		return result
	}})
}

// collect is map(), filter() and transformList(). An error does not end the loop, and a filter's replaces an earlier one.
func (b *builder) collect(l loop, keep, item term) term {
	appendCost := uint64(2) // This pays for reading the accumulator and adding to it.
	if !item.literal {
		appendCost += common.ListCreateBaseCost
	}
	return b.addLoop(fmt.Sprint("collect ", appendCost), l, []term{keep, item}, node{run: func(f *Frame) ref.Val {
		var turns cursor
		if err := turns.start(f, &l); err != nil {
			return err
		}
		var items []ref.Val
		var failure ref.Val
		for turns.next(f) {
			f.charge(0)
			v := keep.eval(f)
			if kept, ok := v.(types.Bool); !ok {
				failure = types.MaybeNoSuchOverloadErr(v)
			} else if kept {
				f.cost += appendCost
				if items == nil {
					items = make([]ref.Val, 0, min(turns.size, 8))
				}
				items = append(items, item.eval(f))
				if failure == nil && isError(items[len(items)-1]) {
					failure = items[len(items)-1]
				}
			}
		}
		turns.end(f)
		f.cost++
		if failure != nil {
			return failure
		}
		return values.NewList(items)
	}})
}

// accumulate is the general loop: exists_one(), transformMap(), and the binding inside optMap() and sortBy().
func (b *builder) accumulate(l loop, s *syntax) term {
	initial := b.build(s.args[1])
	condition := b.within(s.names, func() term { return b.build(s.args[2]) })
	step := b.within(s.names, func() term { return b.build(s.args[3]) })
	result := b.within([]string{"", "", s.names[accumulator]}, func() term { return b.build(s.args[4]) })
	return b.addLoop(fmt.Sprint("accumulate ", initial.literal), l, []term{initial, condition, step, result}, node{run: func(f *Frame) ref.Val {
		first := initial.eval(f)
		if sized, ok := first.(traits.Sizer); ok && sized.Size() == types.IntZero && first.Type() != types.StringType {
			if !initial.literal || first.Type() != types.MapType {
				panic(declined) // cel-go would swap it for a mutable one.
			}
			first = types.NewMutableMap(types.DefaultTypeAdapter, nil)
		}
		// cel-go evaluates the initial value only if the loop reads it.
		f.overcounts = f.overcounts || !initial.literal
		var turns cursor
		if err := turns.start(f, &l); err != nil {
			return err
		}
		accumulated := &f.locals(l.depth)[accumulator].value
		for *accumulated = first; turns.next(f); f.charge(0) {
			if condition.eval(f) == types.False {
				break
			}
			*accumulated = step.eval(f)
		}
		f.restamp(firstLoopLevel + l.depth)
		v := result.eval(f)
		turns.end(f)
		if mutable, ok := v.(traits.MutableMapper); ok {
			return mutable.ToImmutableMap()
		}
		return v
	}})
}

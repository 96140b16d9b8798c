package cel

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/celgate/celgate/cel/values"
)

// conditional is `?:`. As in cel-go, the steps that follow it belong to each branch.
func (b *builder) conditional(s *syntax, steps []step) term {
	condition := b.build(s.args[0])
	switch condition.constant {
	case types.True:
		return b.resolve(s.args[1], steps).plus(condition.cost)
	case types.False:
		return b.resolve(s.args[2], steps).plus(condition.cost)
	}
	yes, no := b.resolve(s.args[1], steps), b.resolve(s.args[2], steps)
	return b.add(recipe{name: s.name, operands: []term{condition, yes, no}, node: node{boolean: yes.boolean && no.boolean, run: func(f *Frame) ref.Val {
		v := condition.eval(f)
		switch chosen, ok := v.(types.Bool); {
		case !ok:
			return types.MaybeNoSuchOverloadErr(v)
		case bool(chosen):
			return yes.eval(f)
		}
		return no.eval(f)
	}}})
}

// equality is `==` and `!=`.
func (b *builder) equality(function string, left, right term) term {
	want, price := function == operators.Equals, priceOf(function, overloads.Equals)
	return b.add(recipe{name: function, operands: []term{left, right}, node: node{boolean: true, run: func(f *Frame) ref.Val {
		l, r := left.eval(f), right.eval(f)
		switch l := l.(type) {
		case types.String:
			if r, ok := r.(types.String); ok {
				f.charge(compareCost(l, r))
				return types.Bool((l == r) == want)
			}
		case types.Int:
			if r, ok := r.(types.Int); ok {
				f.cost++
				return types.Bool((l == r) == want)
			}
		case types.Bool:
			if r, ok := r.(types.Bool); ok {
				f.cost++
				return types.Bool((l == r) == want)
			}
		}
		f.args[0], f.args[1] = l, r
		f.charge(price(f.args[:2], nil))
		switch {
		case isError(l):
			return l
		case isError(r):
			return r
		}
		f.build(comparisonSize(f.args[:2]))
		return compare(l, r, want)
	}}})
}

func compare(left, right ref.Val, wantEqual bool) ref.Val {
	if wantEqual {
		return types.Equal(left, right)
	}
	return types.Bool(types.Equal(left, right) != types.True)
}

// membership is `x in [literals]`, which cel-go turns into a free lookup when the literals are scalars.
func (b *builder) membership(needle, haystack term) (term, bool) {
	list := haystack.constant.(*values.List).Items()
	if len(list) == 0 {
		return term{node: b.constant(types.False).node, literal: true}, true
	}
	strings := map[types.String]bool{}
	var others []ref.Val
	for _, item := range list {
		switch item := item.(type) {
		case types.String:
			strings[item] = true
		case types.Bool, types.Int, types.Uint, types.Double:
			if n, ok := item.ConvertToType(types.DoubleType).(types.Double); ok && (n >= 1<<53 || n <= -1<<53) {
				return b.decline(), true // cel-go's lookup rounds these.
			}
			others = append(others, item)
		default:
			return term{}, false
		}
	}
	return b.add(recipe{name: operators.In, operands: []term{needle, haystack}, node: node{boolean: true, run: func(f *Frame) ref.Val {
		switch v := needle.eval(f).(type) {
		case types.String:
			return types.Bool(strings[v])
		case *types.Err:
			return v
		case types.Bool, types.Int, types.Uint, types.Double, types.Null:
			for _, item := range others {
				if v.Equal(item) == types.True {
					return types.True
				}
			}
			return types.False
		}
		panic(declined) // cel-go hashes the value, which fails for some types.
	}}}), true
}

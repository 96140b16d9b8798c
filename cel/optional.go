package cel

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// unwrap evaluates t and, when it is an optional, returns its value or nil.
func (t *term) unwrap(f *Frame) (v ref.Val, optional bool) {
	if t.path == nil {
		v = t.eval(f)
	} else {
		f.cost += t.cost
		v, optional = t.path.walk(f)
		if optional {
			return v, true
		}
	}
	wrapped, optional := v.(*types.Optional)
	switch {
	case !optional:
		return v, false
	case wrapped.HasValue():
		return wrapped.GetValue(), true
	}
	return nil, true
}

// presence finishes a has(), whose path ends in a bool, or in an optional if it met a `?` on the way.
func (b *builder) presence(tested term) term {
	return b.add(recipe{name: "has", operands: []term{tested}, node: node{boolean: true, run: func(f *Frame) ref.Val {
		v, optional := tested.unwrap(f)
		if optional {
			return types.Bool(v != nil)
		}
		return v
	}}})
}

// orElse is or() and orValue(), which evaluate their argument only when they need it, and are free.
func (b *builder) orElse(function string, first, fallback term) term {
	rewrap, keepsPlain := function == "or", b.version.OrKeepsPlainValues()
	return b.add(recipe{name: function, operands: []term{first, fallback}, node: node{run: func(f *Frame) ref.Val {
		v, optional := first.unwrap(f)
		switch {
		case !optional && keepsPlain:
			return v
		case !optional:
			return types.MaybeNoSuchOverloadErr(v)
		case v == nil:
			return fallback.eval(f)
		case rewrap:
			return types.OptionalOf(v)
		}
		return v
	}}})
}

package lint

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// both is a && b. Either side guards the other, because in CEL false wins over an error.
func both(a, b value) value {
	switch {
	case a.is(false):
		return a
	case b.is(false):
		return b.after(effects{reads: a.reads, cost: a.cost})
	case a.is(true):
		return b.after(a.guardedBy(b.ifTrue))
	case b.is(true):
		return a.after(b.guardedBy(a.ifTrue))
	}
	return value{
		ifTrue: union(a.ifTrue, b.ifTrue), ifFalse: a.ifFalse.Intersection(union(a.ifTrue, b.ifFalse)),
		effects: a.guardedBy(b.ifTrue).and(b.guardedBy(a.ifTrue)),
	}
}

func eitherHolds(a, b value) value { return both(a.negated(), b.negated()).negated() }

// logic follows && when decisive is false, and || when it is true.
func (w *walker) logic(left, right ast.Expr, decisive bool) value {
	a := w.eval(left)
	switch {
	case a.is(decisive):
		return a
	case decisive:
		return eitherHolds(a, w.eval(right))
	}
	return both(a, w.eval(right))
}

func (w *walker) not(operand ast.Expr) value {
	w.negated = !w.negated
	result := w.eval(operand)
	w.negated = !w.negated
	return result.negated()
}

func (w *walker) conditional(condition, then, otherwise ast.Expr) value {
	test := w.test(condition)
	switch {
	case test.is(true):
		return w.eval(then).after(test.effects)
	case test.is(false):
		return w.eval(otherwise).after(test.effects)
	}
	a, b := w.eval(then), w.eval(otherwise)
	result := either(a, b)
	// Whoever tests the result of has(x) ? x : default has tested x.
	if len(a.sources) == 0 || len(b.sources) == 0 {
		result.probed = union(result.probed, union(test.ifTrue, test.ifFalse))
	}
	implied := func(truth bool) paths {
		viaThen, viaOtherwise := union(test.ifTrue, a.when(truth)), union(test.ifFalse, b.when(truth))
		switch {
		case a.is(!truth):
			return viaOtherwise
		case b.is(!truth):
			return viaThen
		}
		return viaThen.Intersection(viaOtherwise)
	}
	result.ifTrue, result.ifFalse = implied(true), implied(false)
	result.effects = test.and(a.guardedBy(test.ifTrue)).and(b.guardedBy(test.ifFalse))
	result.cost = test.cost + max(a.cost, b.cost)
	return result
}

// test evaluates a condition that chooses between results.
func (w *walker) test(condition ast.Expr) value {
	result := w.eval(condition).withoutSecret()
	if len(w.policy.Mutations) > 0 {
		w.tested = union(w.tested, result.reads)
	}
	return result
}

// equal is a == b, without effects.
func (w *walker) equal(a, b value) value {
	if b.constant == nil {
		a, b = b, a
	}
	name, isText := b.text()
	switch {
	case a.constant != nil:
		return value{constant: a.constant.Equal(b.constant)}
	case isText && a.unlike.Has(name):
		return boolean(false)
	case b.constant == types.NullValue && len(a.sources) == 1 && len(a.probed) == 0 && a.sourcePaths().HasAny("object", "oldObject", "namespaceObject"):
		return boolean(false)
	case b.is(true) && len(a.ifTrue)+len(a.ifFalse) > 0:
		return a.pure()
	case b.is(false) && len(a.ifTrue)+len(a.ifFalse) > 0:
		return a.pure().negated()
	}
	result := computedFrom(a, b).pure()
	if isText {
		result.ifTrue = union(result.ifTrue, impliedByName(a, name))
		w.noteContainerPicked(a, ".containers[].name")
	}
	return result
}

// impliedByName gives the paths that exist when v equals name.
func impliedByName(v value, name string) paths {
	present := sets.New[string]()
	for path := range v.keyOf {
		present.Insert(fieldPath(path, name))
	}
	for path := range v.sources {
		// By convention these fields say which of their siblings is set.
		if siblings := siblingsOf(path); path[len(siblings)-1:] == "type" || path[len(siblings)-1:] == "kind" {
			present.Insert(siblings)
		}
	}
	return present
}

// contains is item in collection, without effects.
func (w *walker) contains(collection, item value) value {
	if collection.literal {
		result := boolean(false)
		for _, candidate := range collection.items {
			result = eitherHolds(result, w.equal(item, candidate))
		}
		return result
	}
	result := computedFrom(collection, item).pure()
	if name, ok := item.text(); ok && collection.category() == kinds.Record && len(collection.sources) == 1 && len(collection.probed) == 0 {
		for _, t := range collection.sources {
			if _, presence := t.Field(name); presence == kinds.Always || presence == kinds.Never {
				return boolean(presence == kinds.Always)
			}
		}
	}
	if name, ok := item.text(); ok {
		result.ifTrue = union(result.ifTrue, impliedByName(value{keyOf: collection.sourcePaths()}, name))
	}
	return result
}

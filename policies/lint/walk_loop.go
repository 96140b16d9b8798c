package lint

import (
	"maps"

	"github.com/google/cel-go/common/ast"

	"github.com/celgate/celgate/policies/kinds"
)

// loops are the macros that visit a list or map, and the most variables that each can have.
var loops = map[string]int{
	"all": 2, "exists": 2, "exists_one": 2, "existsOne": 2, "filter": 1, "map": 1, "sortBy": 1,
	"transformList": 2, "transformMap": 2, "transformMapEntry": 2,
}

// maxUnrolled is the longest literal list whose items are followed one by one, as a list of kinds must be.
const maxUnrolled = 16

func (w *walker) loop(e ast.Expr) value {
	call := e.AsCall()
	name, over := call.FunctionName(), w.eval(call.Target())
	w.checkLoop(e, over)
	count := min(loops[name], len(call.Args())-1)
	names, body := call.Args()[:count], call.Args()[count:]

	outer := w.seeking
	w.seeking = outer || name == "exists" && !w.negated || name == "exists_one" || name == "existsOne"
	defer func() { w.seeking = outer }()

	if (name == "all" || name == "exists") && over.literal && len(over.items) <= maxUnrolled {
		return w.unroll(name == "exists", over, names[count-1].AsIdent(), bindLoop(names, over), body[0])
	}
	bound := bindLoop(names, over)
	var filter value
	if len(body) == 2 || name == "filter" {
		outer := w.enter(bound)
		filter = w.test(body[0])
		w.loopVariables = outer
	}
	step := bound[names[0].AsIdent()]
	if name != "filter" {
		step = w.evalWith(bound, body[len(body)-1])
	}
	result := loopResult(name, over, filter, step)
	// A list that came through ?. has items only if it exists.
	each := filter.and(step.guardedBy(filter.ifTrue)).guardedBy(over.probed)
	each.reads = union(each.reads, over.element().sourcePaths())
	each.cost = (each.cost + loopStepCost) * over.ordinaryLength()
	result.effects = over.and(each)
	return result
}

func loopResult(name string, over, filter, step value) value {
	result := value{length: over.ordinaryLength(), probed: over.probed}
	switch name {
	case "all":
		result.ifTrue, result.ifFalse = step.ifTrue, union(step.ifFalse, over.probed)
	case "exists":
		result.ifTrue, result.ifFalse = union(step.ifTrue, over.probed), step.ifFalse
	case "exists_one", "existsOne":
		result.ifTrue = union(step.ifTrue, over.probed)
	case "sortBy":
		return either(over, value{})
	case "filter", "map", "transformList":
		step.given = union(step.given, filter.ifTrue)
		result.items = []value{step.pure()}
		result.probed = union(result.probed, filter.ifTrue)
	}
	return result
}

// bindLoop gives a loop's one or two variables their values.
func bindLoop(names []ast.Expr, over value) map[string]value {
	key, item := value{keyOf: over.sourcePaths()}, over.element()
	first := names[0].AsIdent()
	switch category := over.category(); {
	case len(names) == 2:
		return map[string]value{first: key, names[1].AsIdent(): item}
	case category == kinds.Map || category == kinds.Record:
		return map[string]value{first: key}
	}
	return map[string]value{first: item}
}

func (w *walker) unroll(decisive bool, over value, name string, bound map[string]value, body ast.Expr) value {
	result := boolean(!decisive)
	for _, item := range over.items {
		if result.is(decisive) {
			break
		}
		bound[name] = item
		if step := w.evalWith(bound, body).after(effects{cost: loopStepCost}); decisive {
			result = eitherHolds(result, step)
		} else {
			result = both(result, step)
		}
	}
	return result.after(over.effects)
}

func (w *walker) evalWith(bound map[string]value, e ast.Expr) value {
	outer := w.enter(bound)
	result := w.eval(e)
	w.loopVariables = outer
	return result
}

// enter brings loop variables into scope, and returns those to restore afterwards.
func (w *walker) enter(bound map[string]value) (outer map[string]value) {
	outer, w.loopVariables = w.loopVariables, map[string]value{}
	maps.Copy(w.loopVariables, outer)
	maps.Copy(w.loopVariables, bound)
	return outer
}

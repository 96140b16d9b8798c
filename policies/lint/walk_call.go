package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies/kinds"
)

// call follows the operators and macros that do not simply evaluate all their arguments.
func (w *walker) call(e ast.Expr) value {
	call := e.AsCall()
	name, args := call.FunctionName(), call.Args()
	switch name {
	case operators.LogicalAnd, operators.LogicalOr:
		w.checkConstantTest(e)
		return w.logic(args[0], args[1], name == operators.LogicalOr)
	case operators.LogicalNot:
		return w.not(args[0])
	case operators.Conditional:
		return w.conditional(args[0], args[1], args[2])
	case operators.Index:
		return w.index(args[0], args[1], plainRead)
	case operators.OptIndex, operators.OptSelect:
		return w.index(args[0], args[1], optionalRead)
	case operators.Has:
		return w.selection(args[0], presenceTest)
	case "optMap", "optFlatMap":
		return w.optionalMap(call)
	}
	if _, isLoop := loops[name]; isLoop && call.IsMemberFunction() {
		return w.loop(e)
	}
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	values := make([]value, len(args))
	for i, arg := range args {
		values[i] = w.eval(arg)
	}
	w.checkArguments(e, values)
	w.checkValues(name, args, values)
	w.checkLiteral(name, args, values)
	result := w.apply(e, values)
	if cel.IsLookup(name) && len(args) > 3 {
		result = w.lookup(name, args, values)
	}
	result.effects = computedFrom(values...).and(effects{cost: callCost(name, values)})
	if name == "size" {
		result = result.withoutSecret()
	}
	return result
}

// computedFrom is the result of a function of which nothing more is known.
// Any test of what came through ?. counts as a guard, whichever way it comes out.
func computedFrom(args ...value) (result value) {
	for _, arg := range args {
		result.probed = union(result.probed, arg.probed)
		result.effects = result.and(arg.effects)
	}
	result.ifTrue, result.ifFalse = result.probed, result.probed
	return result
}

// apply gives the result of a function. Its effects are the caller's to set.
func (w *walker) apply(e ast.Expr, args []value) value {
	result := computedFrom(args...)
	if len(args) == 0 {
		return result
	}
	first, last := args[0], args[len(args)-1]
	switch e.AsCall().FunctionName() {
	case operators.Equals:
		return w.equal(first, last)
	case operators.NotEquals:
		return w.equal(first, last).negated()
	case operators.In:
		return w.contains(last, first)
	case operators.Add:
		return sum(first, last)
	case operators.Subtract, operators.Multiply, operators.Divide:
		result.grownFrom = growth(first, last)
	case "dyn":
		return first
	case "string", "int":
		result.grownFrom = first.grownFrom
	case "orValue":
		w.noteReceiver(e, first)
		return fallback(first, last)
	case "or":
		w.noteReceiver(e, first)
		result = fallback(first, last)
		result.optional, result.constant = true, nil
	case "hasValue":
		w.noteReceiver(e, first)
		if first.empty || first.full {
			return boolean(first.full)
		}
		return value{ifTrue: first.probed}
	case "value":
		first.optional = false
		return first
	case "of", "ofNonZeroValue":
		last.optional, last.constant, last.nullInput = true, nil, ""
		return last
	case "first", "last":
		result = first.element()
		result.optional = true
	case "distinct", "reverse", "slice", "sort":
		return either(first, value{})
	case "flatten":
		result = either(first.element(), value{})
		result.length *= first.ordinaryLength()
	case "range":
		if count, ok := last.constant.(types.Int); ok {
			result.length = float64(count)
		}
	default:
		result.constant = foldText(e.AsCall().FunctionName(), first, last)
	}
	return result
}

// foldText knows the functions with which policies pick kinds and operations by name. It gives nil for the rest.
func foldText(function string, receiver, argument value) ref.Val {
	s, known := receiver.text()
	other, otherKnown := argument.text()
	if !known || !otherKnown {
		return nil
	}
	switch function {
	case "lowerAscii":
		return types.String(strings.ToLower(s))
	case "startsWith":
		return types.Bool(strings.HasPrefix(s, other))
	case "endsWith":
		return types.Bool(strings.HasSuffix(s, other))
	case "contains":
		return types.Bool(strings.Contains(s, other))
	case "matches":
		return types.String(s).Match(argument.constant)
	}
	return nil
}

// fallback is optional.orValue(other), or optional.or(other).
func fallback(optional, other value) value {
	switch {
	case optional.empty:
		return other
	case optional.holds != nil:
		return value{constant: optional.holds}
	}
	optional.optional = false
	result := either(optional, other)
	result.ifTrue, result.ifFalse = result.probed, result.probed
	return result
}

func (w *walker) optionalMap(call ast.CallExpr) value {
	optional := w.eval(call.Target())
	if optional.empty {
		return optional
	}
	content := optional.pure()
	content.optional = false
	mapped := w.evalWith(map[string]value{call.Args()[0].AsIdent(): content}, call.Args()[1])
	result := either(mapped, value{probed: optional.probed, optional: true})
	result.effects = optional.and(mapped.guardedBy(optional.probed))
	return result
}

// gap stands in a template for a part that is not constant.
const gap = "\x00"

// maxTemplate is longer than any JSON patch path, and keeps variables from doubling a string again and again.
const maxTemplate = 1024

func (v value) asTemplate() string {
	if s, ok := v.text(); ok {
		return s
	}
	return cmp.Or(v.template, gap)
}

func sum(a, b value) value {
	result := computedFrom(a, b)
	isList := func(v value) bool {
		return len(v.items) > 0 || slices.Contains([]kinds.Category{kinds.List, kinds.Unknown}, v.category())
	}
	joined := a.asTemplate() + b.asTemplate()
	switch {
	case len(joined) > maxTemplate:
	case a.constant != nil && b.constant != nil && a.category() == kinds.String:
		return text(joined)
	case isList(a) && isList(b) && joined == gap+gap:
		result = either(a, b)
		result.length = a.ordinaryLength() + b.ordinaryLength()
	default:
		result.template = joined
	}
	result.grownFrom = growth(a, b)
	return result
}

func growth(a, b value) paths {
	return union(union(a.grownFrom, a.sourcePaths()), union(b.grownFrom, b.sourcePaths()))
}

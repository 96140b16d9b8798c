package cel

import (
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
)

// cel-go's parser and checker cannot be interrupted, and a short expression can keep them busy for hours:
// each .map(x, {x: x}) doubles the size of a type, and each .optMap() that of the syntax tree.
// So their work is estimated beforehand. The limits are counts and not times, so every machine accepts the same policies.
const (
	maxNodes = 200_000
	// maxCheckSteps is about a second of checking. Large public policies take about a thousandth of it.
	maxCheckSteps = 8_000_000
)

const tooComplex = "the expression is too complex to compile: split it into variables, or nest its lists and maps less"

// boundedMacro stops expanding once the syntax tree has maxNodes.
type boundedMacro struct{ celgo.Macro }

func boundedMacros(env *celgo.Env) celgo.EnvOption {
	macros := env.Macros()
	for i, macro := range macros {
		macros[i] = boundedMacro{macro}
	}
	return celgo.Macros(macros...)
}

func (m boundedMacro) Expander() parser.MacroExpander {
	return func(helper parser.ExprHelper, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		expanded, err := m.Macro.Expander()(helper, target, args)
		if err == nil && expanded != nil && expanded.ID() > maxNodes { // IDs count up from 1.
			return nil, &common.Error{Message: tooComplex}
		}
		return expanded, err
	}
}

// signatures is what the estimate needs to know of a function's overloads.
type signatures struct {
	overloads, generic int
	genericResult      bool
}

func signaturesOf(env *celgo.Env) map[string]signatures {
	all := map[string]signatures{}
	for name, function := range env.Functions() {
		var s signatures
		for _, overload := range function.OverloadDecls() {
			s.overloads++
			s.generic += min(len(overload.TypeParams()), 1)
			s.genericResult = s.genericResult || isGeneric(overload.ResultType())
		}
		all[name] = s
	}
	return all
}

func isGeneric(t *types.Type) bool {
	return t.Kind() == types.TypeParamKind || slices.ContainsFunc(t.Parameters(), isGeneric)
}

// typeBound says how large the type of a subexpression can be.
type typeBound struct {
	parts float64 // The type map(string, list(int)) has four parts.
	// open is set when the type has a part that only the context decides, as that of [] does.
	open bool
	// empty is set for [], {} and optional.none() themselves, which take the type of whatever they are joined with.
	empty bool
}

var scalarBound = typeBound{parts: 1}

// estimator adds up the checker's work. It counts in floats, which cannot overflow.
type estimator struct {
	functions map[string]signatures
	variables []Variable
	locals    []*local

	steps, typeVariables float64
	// growth is how many times over the types may still grow through loop variables of an open type.
	growth   float64
	patterns uint64 // This is the memory of the literal regular expressions.
}

type local struct {
	name string
	typeBound
	uses float64
}

// checkComplexity refuses a parsed expression that would take too long to check, or whose patterns are too large.
func (c *checker) checkComplexity(parsed *celgo.Ast, variables []Variable) *celgo.Issues {
	e := &estimator{functions: c.signatures, variables: variables, growth: 1}
	root := parsed.NativeRep().Expr()
	e.visit(root)
	errs := common.NewErrors(parsed.Source())
	switch {
	case e.steps*e.growth*e.growth > maxCheckSteps:
		errs.ReportError(common.NewLocation(1, 0), "%s", tooComplex)
	case e.patterns > maxBuilt:
		errs.ReportError(common.NewLocation(1, 0), "its regular expressions would take more than %d MiB", maxBuilt>>20)
	default:
		return nil
	}
	return celgo.NewIssues(errs)
}

// visit charges for a node and those below it. The checker prints a type at each level of that type, hence the square.
func (e *estimator) visit(expr ast.Expr) typeBound {
	bound := e.bound(expr)
	e.steps += 2 * bound.parts * bound.parts
	return bound
}

func (e *estimator) visitAll(exprs ...ast.Expr) []typeBound {
	bounds := make([]typeBound, len(exprs))
	for i, expr := range exprs {
		bounds[i] = e.visit(expr)
	}
	return bounds
}

func (e *estimator) bound(expr ast.Expr) typeBound {
	switch expr.Kind() {
	case ast.IdentKind:
		for _, l := range slices.Backward(e.locals) {
			if l.name == expr.AsIdent() {
				l.uses++
				return l.typeBound
			}
		}
	case ast.SelectKind:
		return e.selection(expr.AsSelect())
	case ast.ListKind:
		return e.aggregate(e.visitAll(expr.AsList().Elements()...))
	case ast.MapKind:
		var keys, values []typeBound
		for _, entry := range expr.AsMap().Entries() {
			keys, values = append(keys, e.visit(entry.AsMapEntry().Key())), append(values, e.visit(entry.AsMapEntry().Value()))
		}
		return e.aggregate(keys, values)
	case ast.StructKind:
		for _, field := range expr.AsStruct().Fields() {
			e.visit(field.AsStructField().Value())
			e.unify(1)
		}
	case ast.CallKind:
		return e.call(expr.AsCall())
	case ast.ComprehensionKind:
		return e.loop(expr.AsComprehension())
	}
	return scalarBound
}

// unify charges for comparisons of types, each of which copies the table of all type variables so far.
func (e *estimator) unify(times int) { e.steps += float64(times) * e.typeVariables }

func (e *estimator) selection(s ast.SelectExpr) typeBound {
	bound := e.visit(s.Operand())
	if s.Operand().AsIdent() == plugincel.VariableVarName {
		for _, v := range e.variables {
			if v.Name == s.FieldName() {
				bound.parts = max(bound.parts, partsOf(v.declaredType().CelType()))
			}
		}
	}
	return bound
}

func partsOf(t *types.Type) float64 {
	parts := 1.0
	for _, parameter := range t.Parameters() {
		parts += partsOf(parameter)
	}
	return parts
}

// aggregate bounds a list from its elements, or a map from its keys and its values.
func (e *estimator) aggregate(parameters ...[]typeBound) typeBound {
	bound := typeBound{parts: 1, empty: len(parameters[0]) == 0}
	for _, members := range parameters {
		joined := join(members...)
		bound.parts, bound.open = bound.parts+joined.parts, bound.open || joined.open
		e.unify(len(members))
		if bound.empty {
			e.typeVariables++
		}
	}
	return bound
}

// join bounds the one type that several must share. Open types may each bring a different part of it.
func join(bounds ...typeBound) typeBound {
	var closed, open float64
	for _, b := range bounds {
		switch {
		case b.empty:
		case b.open:
			open += b.parts
		default:
			closed = max(closed, b.parts)
		}
	}
	switch {
	case len(bounds) == 0:
		return typeBound{parts: 1, open: true}
	case closed+open == 0:
		return bounds[0]
	}
	return typeBound{parts: closed + open, open: open > 0}
}

func (e *estimator) call(call ast.CallExpr) typeBound {
	name, operands := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands...)
		if qualified := call.Target().AsIdent() + "." + name; e.functions[qualified].overloads > 0 {
			name, operands = qualified, call.Args()
		}
	}
	args, function := e.visitAll(operands...), e.functions[name]
	e.typeVariables += float64(function.generic)
	e.unify(function.overloads)
	if regexFunctions[name] != nil && len(operands) > 1 {
		if pattern, ok := operands[1].AsLiteral().(types.String); ok {
			e.patterns += patternSize(string(pattern))
		}
	}
	switch {
	case !function.genericResult:
		return scalarBound
	case len(args) == 0: // The call is optional.none().
		return e.aggregate(nil)
	case name == operators.Conditional:
		return join(args[1:]...)
	case name == "cel.@mapInsert" && len(args) == 3:
		return e.aggregate(args[1:2], args[2:])
	case name == "cel.@mapInsert" || name == "or" || name == "orValue":
		return join(args...)
	case name == operators.Add:
		sum := join(args...)
		if sum.parts == 1 && (args[0].empty || args[1].empty) { // The sum dyn + [] is a list of anything.
			return typeBound{parts: 2, open: true}
		}
		return sum
	}
	for i := range args {
		args[i].empty = false // An element of an empty list, as in [][0], is not empty itself.
	}
	bound := join(args...) // This has one more part, for a function that wraps its argument, such as optional.of.
	return typeBound{parts: bound.parts + 1, open: bound.open}
}

func (e *estimator) loop(loop ast.ComprehensionExpr) typeBound {
	over, initial := e.visit(loop.IterRange()), e.visit(loop.AccuInit())
	over.empty = false
	accumulator, outer := &local{name: loop.AccuVar(), typeBound: initial}, len(e.locals)
	e.locals = append(e.locals, accumulator, &local{name: loop.IterVar(), typeBound: over}, &local{name: loop.IterVar2(), typeBound: over})
	e.visit(loop.LoopCondition())
	step := e.visit(loop.LoopStep())
	if initial.empty {
		accumulator.typeBound, accumulator.uses = step, 0
	}
	result := e.visit(loop.Result())
	for _, l := range e.locals[outer:] {
		if l.open {
			e.growth *= max(l.uses, 1)
		}
	}
	e.locals = e.locals[:outer]
	return result
}

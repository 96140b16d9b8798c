package cel

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/parser"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
)

// Observation is a subexpression and its value. For a loop's variable, the value says which element it was.
type Observation struct {
	Depth             int // An observation explains the nearest one above it that has a smaller depth.
	Expression, Value string
}

// Explain lists the subexpressions that decided the value of a program's i-th expression, with the frame's params.
func (f *Frame) Explain(p *Program, i int) []Observation {
	x := &explainer{frame: &Frame{}, scope: p.scope, version: p.planner.version}
	x.frame.Begin(f.ctx, f.source, int(f.requestSize))
	x.frame.SetParams(f.params)
	x.frame.reserve(NewPlanner(x.version))
	x.within(p.expressions[i], 0, (*explainer).why)
	return x.seen
}

const maxObservations, maxShownValue = 50, 160

type explainer struct {
	frame   *Frame
	scope   *Scope
	seen    []Observation
	version Version

	// The expression being explained, and the loops entered within it.
	checker *checker
	checked *ast.AST
	loops   [][]string
}

func (x *explainer) within(e *Expression, depth int, explain func(*explainer, ast.Expr, int)) {
	checked, err := e.checker.checkWithMacros(e.Source, x.scope.Variables)
	if err != nil {
		return
	}
	outer, locals := *x, slices.Clone(x.frame.memos[:firstMemo])
	x.checker, x.checked, x.loops = e.checker, checked, nil
	explain(x, checked.Expr(), depth)
	x.checker, x.checked, x.loops = outer.checker, outer.checked, outer.loops
	copy(x.frame.memos, locals)
}

// checkWithMacros keeps what is needed to print a loop as it was written.
func (c *checker) checkWithMacros(source string, variables []Variable) (*ast.AST, error) {
	env, err := c.macroEnv()
	if err != nil {
		return nil, err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	parsed, issues := env.Parse(source)
	var checked *celgo.Ast
	if issues == nil {
		checked, issues = c.checkParsed(parsed, variables)
	}
	if issues != nil {
		return nil, issues.Err()
	}
	return checked.NativeRep(), nil
}

// value is nil for the rare construct that the graph declines.
func (x *explainer) value(e ast.Expr) ref.Val {
	f, program := x.frame, &Program{planner: NewPlanner(x.version), scope: x.scope}
	root := (&builder{Planner: program.planner, program: program, checker: x.checker, loops: slices.Clip(x.loops)}).
		build(simplifier{x.checked, x.checker.env.CELTypeProvider()}.one(e))
	f.reserve(program.planner)
	for level := range levelCount { // The last planner numbered its memos alike.
		f.restamp(level)
	}
	f.startRun()
	if f.runRoots([]term{root}, celconfig.RuntimeCELCostBudget) != nil {
		return nil
	}
	return f.results[0]
}

func (x *explainer) text(e ast.Expr) string {
	text, _ := parser.Unparse(e, x.checked.SourceInfo(), parser.WrapOnOperators()) // It fails only without macro calls.
	return text
}

func (x *explainer) note(depth int, expression, value string) {
	if o := (Observation{depth, expression, value}); len(x.seen) < maxObservations && !slices.Contains(x.seen, o) {
		x.seen = append(x.seen, o)
	}
}

// why follows only the operands that decide e.
func (x *explainer) why(e ast.Expr, depth int) {
	v := x.value(e)
	if v == nil || e.Kind() == ast.LiteralKind || len(x.seen) == maxObservations {
		return
	}
	if e.Kind() == ast.CallKind && x.whyLogic(e.AsCall(), v, depth) {
		return
	}
	if e.Kind() == ast.ComprehensionKind && x.whyElement(e.AsComprehension(), v, depth) {
		return
	}
	x.note(depth, x.text(e), show(v))
	x.operands(e, v, depth+1)
}

func (x *explainer) whyLogic(call ast.CallExpr, v ref.Val, depth int) bool {
	args := call.Args()
	switch name := call.FunctionName(); name {
	case operators.LogicalNot:
		x.why(args[0], depth)
	case operators.Conditional:
		x.why(args[0], depth)
		if chosen, ok := x.value(args[0]).(types.Bool); ok {
			x.why(args[map[types.Bool]int{true: 1, false: 2}[chosen]], depth)
		}
	case operators.LogicalAnd, operators.LogicalOr:
		needsBoth := v == types.Bool(name == operators.LogicalAnd)
		for _, operand := range args {
			if sameOutcome(x.value(operand), v) {
				x.why(operand, depth)
				if !needsBoth {
					break
				}
			}
		}
	default:
		return false
	}
	return true
}

func sameOutcome(a, b ref.Val) bool {
	truth, ok := a.(types.Bool)
	return (ok && truth == b) || (isError(a) && isError(b))
}

// variable is the definition that e reads, or nil. Only earlier variables can be read, so following them ends.
func (x *explainer) variable(e ast.Expr) *Expression {
	read := e.AsSelect()
	i := slices.IndexFunc(x.scope.Variables, func(v Variable) bool { return v.Name == read.FieldName() })
	if i < 0 || read.IsTestOnly() || read.Operand().AsIdent() != plugincel.VariableVarName {
		return nil
	}
	return x.scope.Variables[i].Expression
}

// operands shows what went into a value. It goes on into a variable, and towards the source of an error.
func (x *explainer) operands(e ast.Expr, v ref.Val, depth int) {
	var operands []ast.Expr
	switch e.Kind() {
	case ast.CallKind:
		if e.AsCall().IsMemberFunction() {
			operands = append(operands, e.AsCall().Target())
		}
		operands = append(operands, e.AsCall().Args()...)
	case ast.ComprehensionKind:
		operands = append(operands, e.AsComprehension().IterRange())
	case ast.SelectKind:
		if _, boolean := v.(types.Bool); x.variable(e) != nil && (boolean || isError(v)) {
			x.within(x.variable(e), depth, (*explainer).why)
		}
	}
	for _, operand := range operands {
		if value := x.value(operand); isError(value) {
			x.why(operand, depth)
		} else if value != nil && !x.isConstant(operand) && value.Type() != resourceType {
			x.note(depth, x.text(operand), show(value))
			if call := operand.AsCall(); call.FunctionName() == overloads.Size && call.IsMemberFunction() {
				operand = call.Target()
			} else if call.FunctionName() == overloads.Size {
				operand = call.Args()[0]
			}
			x.whyKept(operand, depth+1)
		}
	}
}

func (x *explainer) isConstant(e ast.Expr) bool {
	return len(ast.MatchDescendants(ast.NavigateExpr(x.checked, e), ast.KindMatcher(ast.IdentKind))) == 0
}

func show(v ref.Val) string {
	if deepSize(v) > values.MaxObjectBytes {
		return "a value that is too large to show"
	}
	text := types.Format(v)
	switch v := v.(type) {
	case *types.Err:
		text = "error: " + v.Error()
	case image:
		text = fmt.Sprint(v.Value())
	case *values.Map:
		encoded, _ := json.Marshal(v.Value()) // The value came from JSON.
		text = string(encoded)
	case *values.List:
		text = "["
		for i := 0; i < len(v.Items()) && len(text) <= maxShownValue; i++ {
			text += map[bool]string{true: ", "}[i > 0] + show(v.Items()[i])
		}
		text += "]"
	}
	if runes := []rune(text); len(runes) > maxShownValue {
		return string(runes[:maxShownValue]) + "…"
	}
	return text
}

// Format writes a whole value: as JSON if it has such a form, and otherwise as CEL.
func Format(v ref.Val) string {
	content, err := values.JSON(v)
	if err != nil {
		return show(v)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(content) != nil {
		return show(v)
	}
	return strings.TrimSpace(text.String())
}

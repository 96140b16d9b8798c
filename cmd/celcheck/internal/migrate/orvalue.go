package migrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	v1 "k8s.io/api/admissionregistration/v1"
)

// celParser leaves macros as calls, so that every node has its place in the text.
var celParser, _ = parser.NewParser(parser.EnableOptionalSyntax(true))

// parseCEL gives nil for a text that loading will refuse.
func parseCEL(text string) *ast.AST {
	parsed, errs := celParser.Parse(common.NewTextSource(text))
	if len(errs.GetErrors()) > 0 {
		return nil
	}
	return parsed
}

// orValueReceiver is the last step before an orValue(). Only an expression in which one has no ? is parsed.
var orValueReceiver = regexp.MustCompile(`(\??\w+|\[[^[]*\]|\))\s*\.\s*orValue\b`)

// guardPlainValues mends orValue() on what is no optional. Kyverno gives the value, or the default if it is missing. Kubernetes gives an error.
func (c *conversion) guardPlainValues() {
	var isOptional func(name string) bool
	isOptional = func(name string) bool {
		for i, variable := range c.variables {
			if variable.Name == name && !mentions(variable.Expression, each(c.variables[i:], func(v v1.Variable) string { return "variables." + v.Name })...) {
				parsed := parseCEL(variable.Expression)
				return parsed == nil || givesOptional(parsed.Expr(), isOptional)
			}
		}
		return true
	}
	for _, text := range c.expressions() {
		if slices.ContainsFunc(orValueReceiver.FindAllString(*text, -1), func(receiver string) bool { return !strings.Contains(receiver, "?") }) {
			*text = withGuards(*text, isOptional)
		}
	}
}

func givesOptional(e ast.Expr, isOptional func(variable string) bool) bool {
	switch e.Kind() {
	case ast.SelectKind:
		if operand := e.AsSelect().Operand(); operand.AsIdent() == "variables" {
			return isOptional(e.AsSelect().FieldName())
		}
		return givesOptional(e.AsSelect().Operand(), isOptional)
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case operators.Index:
			return givesOptional(call.Args()[0], isOptional)
		case operators.Conditional:
			return givesOptional(call.Args()[1], isOptional)
		default:
			return slices.Contains([]string{operators.OptSelect, operators.OptIndex, "of", "none", "ofNonZeroValue", "or", "first", "last", "optMap", "optFlatMap", "extract"}, call.FunctionName())
		}
	}
	return false
}

// withGuards puts a ? into each step of the path before an orValue(). Where there is no path, it drops the call.
func withGuards(text string, isOptional func(variable string) bool) string {
	parsed := parseCEL(text)
	if parsed == nil {
		return text
	}
	runes := []rune(text)
	edits := map[int]string{}
	offset := func(e ast.Expr) int {
		span, _ := parsed.SourceInfo().GetOffsetRange(e.ID())
		return int(span.Start)
	}
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind || e.AsCall().FunctionName() != "orValue" || givesOptional(e.AsCall().Target(), isOptional) {
			return
		}
		step := e.AsCall().Target()
		for inner := readFrom(step); inner != nil; inner = readFrom(step) {
			edits[offset(step)+1], step = "?", inner
		}
		// The variable of a loop may be an optional, so it stays as it is.
		if step == e.AsCall().Target() && step.Kind() != ast.IdentKind {
			start := len([]rune(string(runes[:offset(e)])[:strings.LastIndex(string(runes[:offset(e)]), ".")]))
			end := offset(e) + closingBracket(string(runes[offset(e):]))
			for i := start; i <= end; i++ {
				runes[i] = 0
			}
		}
	}))
	var out strings.Builder
	for i, r := range runes {
		if r != 0 {
			out.WriteString(edits[i] + string(r))
		}
	}
	return out.String()
}

// readFrom gives what a field or an index is read from, or nil for any other expression. A variable is not taken for a field.
func readFrom(e ast.Expr) ast.Expr {
	switch {
	case e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() != "variables":
		return e.AsSelect().Operand()
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Index:
		return e.AsCall().Args()[0]
	}
	return nil
}

// closingBracket counts the characters up to the bracket that closes the one at the start of a text.
func closingBracket(text string) int {
	return len([]rune(text[:1+strings.IndexFunc(outermost(text)[1:], func(r rune) bool { return r != hidden })]))
}

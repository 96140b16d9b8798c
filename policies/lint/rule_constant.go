package lint

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/parser"
)

// constantTest finds x != a || x != b, which is always true, and x == a && x == b, which never is.
func constantTest(g *group) []advice { return g.constantTests }

func (w *walker) checkConstantTest(e ast.Expr) {
	logic := e.AsCall().FunctionName()
	comparison, message := operators.Equals, "%s cannot equal two values, so this is never true; write || in place of &&"
	if logic == operators.LogicalOr {
		comparison, message = operators.NotEquals, "%s always differs from one of two values, so this is always true; write && in place of ||"
	}
	left := w.comparedConstants(e.AsCall().Args()[0], logic, comparison)
	if len(left) == 0 {
		return
	}
	right := w.comparedConstants(e.AsCall().Args()[1], logic, comparison)
	for _, operand := range slices.Sorted(maps.Keys(right)) {
		if other, found := left[operand]; found && other.Type() == right[operand].Type() && other.Equal(right[operand]) == types.False {
			w.constantTests = append(w.constantTests, adviceAt(w.at(e.ID()), message, operand))
		}
	}
}

// comparedConstants has, by its text, each operand that a chain of && or of || compares with a constant.
func (w *walker) comparedConstants(e ast.Expr, logic, comparison string) map[string]ref.Val {
	found, args := map[string]ref.Val{}, e.AsCall().Args()
	w.spend(1)
	switch e.AsCall().FunctionName() {
	case logic:
		for _, arg := range args {
			maps.Copy(found, w.comparedConstants(arg, logic, comparison))
		}
	case comparison:
		for i, arg := range args {
			if operand, err := parser.Unparse(args[1-i], w.tree.SourceInfo()); arg.Kind() == ast.LiteralKind && err == nil {
				found[operand] = arg.AsLiteral()
			}
		}
	}
	return found
}

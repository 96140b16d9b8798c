package cel

import (
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
)

// Kubernetes wants the items of a list or map literal to have one type, which no manifest's have.
// cel-go cannot drop that rule from an environment, but it can waive it within the arguments of a function.
type mixedWithinDyn struct{}

func (mixedWithinDyn) Name() string { return "celgate.mixed_within_dyn" }

func (mixedWithinDyn) Validate(*celgo.Env, celgo.ValidatorConfig, *ast.AST, *celgo.Issues) {}

func (mixedWithinDyn) Configure(config celgo.MutableValidatorConfig) error {
	return config.Set(celgo.HomogeneousAggregateLiteralExemptFunctions, []string{overloads.TypeConvertDyn})
}

// checkMixed checks an expression inside a call of dyn, and takes it out again so that it keeps its type.
func checkMixed(env *celgo.Env, parsed *celgo.Ast) (*celgo.Ast, *celgo.Issues) {
	tree := parsed.NativeRep()
	*tree = *ast.NewAST(ast.NewExprFactory().NewCall(ast.MaxID(tree), overloads.TypeConvertDyn, tree.Expr()), tree.SourceInfo())
	checked, issues := env.Check(parsed)
	if issues == nil {
		tree = checked.NativeRep()
		*tree = *ast.NewCheckedAST(ast.NewAST(tree.Expr().AsCall().Args()[0], tree.SourceInfo()), tree.TypeMap(), tree.ReferenceMap())
	}
	return checked, issues
}

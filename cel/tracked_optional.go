package cel

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// oldOrOverload marks a call of or() or orValue(). cel-go takes over such a call only under its own overloads.
const oldOrOverload = "celgate_old_or"

// markOldOr makes a checked expression's calls of or() and orValue() reach planOldOr.
func markOldOr(checked *ast.AST) {
	ast.PostOrderVisit(checked.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if name := e.AsCall().FunctionName(); name == "or" || name == "orValue" {
			checked.SetReference(e.ID(), ast.NewFunctionReference(oldOrOverload))
		}
	}))
}

// planOldOr is a decorator for cel-go's planner.
func planOldOr(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := node.(interpreter.InterpretableCall); ok && call.OverloadID() == oldOrOverload {
		return &oldOr{call.ID(), call.Args()[0], call.Args()[1], call.Function() == "orValue"}, nil
	}
	return node, nil
}

// oldOr is or() and orValue() as Kubernetes had them before 1.37. Like cel-go's own, it is no call, and so costs nothing.
type oldOr struct {
	id              int64
	first, fallback interpreter.InterpretableV2
	unwraps         bool
}

func (o *oldOr) ID() int64 { return o.id }

func (o *oldOr) Eval(vars interpreter.Activation) ref.Val { return o.Exec(interpreter.AsFrame(vars)) }

func (o *oldOr) Exec(in *interpreter.ExecutionFrame) ref.Val {
	v := o.first.Exec(in)
	switch optional, ok := v.(*types.Optional); {
	case ok && !optional.HasValue():
		return o.fallback.Exec(in)
	case ok && o.unwraps:
		return optional.GetValue()
	}
	return v
}

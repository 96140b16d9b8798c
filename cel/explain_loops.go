package cel

import (
	"fmt"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/celgate/celgate/cel/values"
)

// whyElement explains an all() or exists() by the first element that decided it, if one did.
func (x *explainer) whyElement(loop ast.ComprehensionExpr, v ref.Val, depth int) bool {
	step := loop.LoopStep().AsCall()
	name := step.FunctionName()
	if (name != operators.LogicalAnd && name != operators.LogicalOr) || v == types.Bool(name == operators.LogicalAnd) {
		return false
	}
	return x.firstElement(loop, step.Args()[1], v, depth)
}

// whyKept explains a list of offenders by the first element that its filter kept.
func (x *explainer) whyKept(e ast.Expr, depth int) {
	if variable := x.variable(e); variable != nil {
		x.within(variable, depth, (*explainer).whyKept)
	} else if loop := e.AsComprehension(); e.Kind() == ast.ComprehensionKind && loop.AccuInit().Kind() == ast.ListKind {
		if step := loop.LoopStep().AsCall(); step.FunctionName() == operators.Conditional {
			x.firstElement(loop, step.Args()[0], types.True, depth)
		} else {
			x.whyKept(loop.IterRange(), depth)
		}
	}
}

// firstElement explains the first turn of a loop in which body gave v.
func (x *explainer) firstElement(loop ast.ComprehensionExpr, body ast.Expr, v ref.Val, depth int) bool {
	over, ok := x.value(loop.IterRange()).(traits.Iterable)
	if !ok || len(x.loops) == maxLoopDepth {
		return false
	}
	overText, level := x.text(loop.IterRange()), len(x.loops)
	if name := loop.IterRange().AsCall().FunctionName(); name == operators.Add || name == operators.Conditional {
		overText = "(" + overText + ")"
	}
	x.loops = append(x.loops, []string{loop.IterVar(), loop.IterVar2()})
	defer func() { x.loops = x.loops[:level] }()
	for i, it := 0, over.Iterator(); it.HasNext() == types.True; i++ {
		key, element := ref.Val(types.Int(i)), it.Next()
		locals := loopVariables{element, nil}
		if object, isMap := over.(traits.Mapper); isMap {
			key, locals[1] = element, object.Get(element)
		} else if loop.HasIterVar2() {
			locals = loopVariables{key, element}
		}
		x.frame.setLocals(level, locals)
		if sameOutcome(x.value(body), v) {
			x.note(depth, loop.IterVar(), describeElement(overText, key, element))
			x.why(body, depth+1)
			return true
		}
	}
	return false
}

func describeElement(over string, key, element ref.Val) string {
	if _, inList := key.(types.Int); !inList {
		return fmt.Sprintf("the key %s of %s", show(key), over)
	}
	if object, ok := element.(*values.Map); ok && object.Field("name") != nil {
		return fmt.Sprintf("%s[%d], named %s", over, key, show(object.Field("name")))
	}
	return fmt.Sprintf("%s[%d], which is %s", over, key, show(element))
}

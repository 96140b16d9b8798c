package cel

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// frameName is the name under which a guardedCall finds the Frame. No expression can spell it.
const frameName = "#frame"

// guardedCall takes the place of a call in cel-go's interpreter, which has no hook between a call's arguments and the call.
type guardedCall struct {
	interpreter.InterpretableCall
	call
	operandTrait int
}

// guardCalls is a decorator for cel-go's planner.
func (c *checker) guardCalls(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	original, isCall := node.(interpreter.InterpretableCall)
	if !isCall || guards[original.Function()] == nil {
		return node, nil
	}
	name, overload := original.Function(), original.OverloadID()
	guarded := &guardedCall{InterpretableCall: original, call: call{guard: guards[name], price: priceOf(name, overload)}}
	if name == operators.Equals || name == operators.NotEquals {
		guarded.apply = func(_ *Frame, args []ref.Val) ref.Val { return compare(args[0], args[1], name == operators.Equals) }
		return guarded, nil
	}
	binding, found := c.binding(name, overload)
	if !found {
		return node, nil
	}
	guarded.apply, guarded.stopsEarly = bind(binding, len(original.Args()))
	guarded.operandTrait = binding.OperandTrait
	return guarded, nil
}

func (g *guardedCall) Eval(vars interpreter.Activation) ref.Val {
	return g.Exec(interpreter.AsFrame(vars))
}

// Exec evaluates the arguments and treats their errors as the original call does, so that the cost tracker sees no difference.
func (g *guardedCall) Exec(in *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(g.Args()))
	var failed ref.Val
	for i, arg := range g.Args() {
		args[i] = arg.Exec(in)
		if failed == nil && isError(args[i]) {
			failed = args[i]
		}
		if failed != nil && g.stopsEarly && i < len(args)-1 {
			return failed
		}
	}
	if failed == nil && g.guard.isPastCostLimit(g.price, args) {
		return errCostLimit // The tracker now charges the price, and ends the expression.
	}
	// There is no Frame while cel-go converts a constant.
	if frame, running := in.ResolveName(frameName); running {
		g.reserve(frame.(*Frame), args)
	}
	switch {
	case failed != nil:
		return failed
	case g.operandTrait == 0 || args[0].Type().HasTrait(g.operandTrait):
		return g.apply(nil, args)
	case args[0].Type().HasTrait(traits.ReceiverType):
		return args[0].(traits.Receiver).Receive(g.Function(), g.OverloadID(), args[1:])
	}
	return types.NewErr("no such overload: %s", g.Function())
}

// reserve cancels the expression, as the cost limit does, when the call does not fit or the request has ended.
func (g *guardedCall) reserve(f *Frame, args []ref.Val) {
	kept, temporary := g.guard.size(args)
	if !f.reserveMemory(kept, temporary) {
		f.built -= kept
		panic(interpreter.EvalCancelledError{Message: tooLarge, Cause: interpreter.CostLimitExceeded})
	}
	if kept+temporary > slowCallBytes && f.ctx.Err() != nil {
		panic(interpreter.EvalCancelledError{Message: "operation interrupted", Cause: interpreter.ContextCancelled})
	}
}

package cel

import (
	"sync"

	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/library"
)

var regexFunctions = map[string]*interpreter.RegexOptimization{
	overloads.Matches: interpreter.MatchesRegexOptimization,
	"find":            library.FindRegexOptimization,
	"findAll":         library.FindAllRegexOptimization,
}

// withLiteralPattern runs cel-go's optimised call, which is only to be had as a node of its interpreter.
func withLiteralPattern(optimization *interpreter.RegexOptimization, pattern string, arity int) implementation {
	optimized := sync.OnceValues(func() (interpreter.InterpretableCall, error) {
		args := make([]interpreter.InterpretableV2, arity)
		for i := range args {
			args[i] = argument(i)
		}
		return optimization.Factory(interpreter.NewCall(0, optimization.Function, "", args, nil), pattern)
	})
	return func(_ *Frame, args []ref.Val) ref.Val {
		call, err := optimized()
		if err != nil {
			panic(declined)
		}
		return call.Eval(arguments{interpreter.EmptyActivation(), args})
	}
}

type arguments struct {
	interpreter.Activation
	values []ref.Val
}

type argument int

func (argument) ID() int64                                     { return 0 }
func (a argument) Eval(vars interpreter.Activation) ref.Val    { return vars.(arguments).values[a] }
func (a argument) Exec(in *interpreter.ExecutionFrame) ref.Val { return a.Eval(in.Activation) }

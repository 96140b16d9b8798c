package cel

import (
	"regexp"
	"sync"
	"sync/atomic"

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

// patterns holds the patterns that come from params and objects.
var patterns patternCache

// Requests can bring patterns, so the cache is bounded: it starts over when full, and passes over long ones.
const maxPatterns, maxPatternLength = 1024, 512

type patternCache struct {
	compiled sync.Map // string → *regexp.Regexp
	count    atomic.Int32
}

// get returns nil for a pattern that it does not keep.
func (c *patternCache) get(pattern string) *regexp.Regexp {
	if len(pattern) > maxPatternLength {
		return nil
	}
	if compiled, ok := c.compiled.Load(pattern); ok {
		return compiled.(*regexp.Regexp)
	}
	compiled, _ := regexp.Compile(pattern)
	if c.count.Add(1) > maxPatterns {
		c.compiled.Clear()
		c.count.Store(0)
	}
	c.compiled.Store(pattern, compiled)
	return compiled
}

package cel

import (
	regexpsyntax "regexp/syntax"
	"strings"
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

// What Go takes to compile a pattern: for an instruction, for a character that is not repeated, and for a class such as \pL.
const bytesPerInstruction, bytesPerCharacter, bytesPerUnicodeClass = 512, 128, 16 << 10

// patternSize estimates the memory of compiling a regular expression. Each a{1,1000} takes a megabyte.
func patternSize(pattern string) uint64 {
	size := bytesPerCharacter*uint64(len(pattern)) + bytesPerUnicodeClass*uint64(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
	if size > maxBuilt || !strings.Contains(pattern, "{") {
		return size
	}
	parsed, err := regexpsyntax.Parse(pattern, regexpsyntax.Perl)
	if err != nil {
		return size // Compiling fails at the same point.
	}
	return size + bytesPerInstruction*repeatedInstructions(parsed, 1)
}

// repeatedInstructions counts the instructions that counted repetitions add to a pattern which is itself repeated.
func repeatedInstructions(re *regexpsyntax.Regexp, times uint64) uint64 {
	if re.Op == regexpsyntax.OpRepeat {
		times *= uint64(max(re.Min, re.Max, 1)) // The parser keeps the product of nested counts within 1,000.
	}
	count := times - 1
	if re.Op == regexpsyntax.OpLiteral {
		count *= uint64(len(re.Rune))
	}
	for _, sub := range re.Sub {
		count += repeatedInstructions(sub, times)
	}
	return count
}

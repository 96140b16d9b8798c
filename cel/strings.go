package cel

import (
	"math"
	"regexp"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel/values"
)

// stringFunction is a function of two strings, and its price. These are most of the calls that policies make, and going
// through cel-go's type guards and Kubernetes' estimator takes several times as long as the function itself.
// A nil result leaves the call to them.
type stringFunction func(f *Frame, text, operand string) (result ref.Val, cost uint64)

func stringFunctionFor(overload string, operand ref.Val) stringFunction {
	switch overload {
	case overloads.ContainsString:
		return func(_ *Frame, text, part string) (ref.Val, uint64) {
			return types.Bool(strings.Contains(text, part)), containsCost(textSize(text), textSize(part))
		}
	case overloads.StartsWithString:
		return func(_ *Frame, text, prefix string) (ref.Val, uint64) {
			return types.Bool(strings.HasPrefix(text, prefix)), traversal(textSize(prefix))
		}
	case overloads.EndsWithString:
		return func(_ *Frame, text, suffix string) (ref.Val, uint64) {
			return types.Bool(strings.HasSuffix(text, suffix)), traversal(textSize(suffix))
		}
	case "string_split_string":
		return func(f *Frame, text, separator string) (ref.Val, uint64) {
			parts := strings.Count(text, separator) + 1
			f.build(bytesPerPart*uint64(parts), 0)
			return values.Split(text, separator, parts), traversal(2 * textSize(text))
		}
	case overloads.Matches, overloads.MatchesString:
		var fixed *regexp.Regexp
		if pattern, ok := operand.(types.String); ok && patternSize(string(pattern)) <= maxCachedEntry {
			fixed, _ = regexp.Compile(string(pattern)) // The general call reports a bad pattern.
		}
		return func(_ *Frame, text, pattern string) (ref.Val, uint64) {
			compiled, cost := fixed, matchCost(textSize(text), textSize(pattern))
			if compiled == nil {
				compiled = patterns.get(pattern)
			}
			if compiled == nil || cost > celconfig.PerCallLimit {
				return nil, 0
			}
			return types.Bool(compiled.MatchString(text)), cost
		}
	}
	return nil
}

// onStrings is run for a call that has a stringFunction. Anything but two strings takes the general way.
func (c *call) onStrings(function stringFunction) evaluator {
	return func(f *Frame) ref.Val {
		first := c.args[0].eval(f)
		text, isText := first.(types.String)
		if !isText && c.stopsEarly && isError(first) {
			return first
		}
		second := c.args[1].eval(f)
		if operand, both := second.(types.String); isText && both {
			if result, cost := function(f, string(text), string(operand)); result != nil {
				f.charge(cost)
				return result
			}
		}
		f.args[0], f.args[1] = first, second
		return c.finish(f)
	}
}

func containsCost(text, part uint64) uint64 { return traversal(text) * traversal(part) }

func matchCost(text, pattern uint64) uint64 {
	return traversal(1+text) * uint64(math.Ceil(float64(pattern)*common.RegexStringLengthCostFactor))
}

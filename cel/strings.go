package cel

import (
	"math"
	"regexp"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// stringTest is a function of two strings, and its price. These are most of the calls that policies make,
// and going through cel-go's type guards and Kubernetes' estimator takes several times as long as the test itself.
type stringTest func(text, operand string) (result bool, cost uint64, ok bool)

func stringTestFor(overload string, operand ref.Val) stringTest {
	switch overload {
	case overloads.ContainsString:
		return func(text, part string) (bool, uint64, bool) {
			return strings.Contains(text, part), containsCost(textSize(text), textSize(part)), true
		}
	case overloads.StartsWithString:
		return func(text, prefix string) (bool, uint64, bool) {
			return strings.HasPrefix(text, prefix), traversal(textSize(prefix)), true
		}
	case overloads.EndsWithString:
		return func(text, suffix string) (bool, uint64, bool) {
			return strings.HasSuffix(text, suffix), traversal(textSize(suffix)), true
		}
	case overloads.Matches, overloads.MatchesString:
		var fixed *regexp.Regexp
		if pattern, ok := operand.(types.String); ok {
			fixed, _ = regexp.Compile(string(pattern)) // the general call reports a bad pattern
		}
		return func(text, pattern string) (bool, uint64, bool) {
			compiled := fixed
			if compiled == nil {
				compiled = patterns.get(pattern)
			}
			return compiled != nil && compiled.MatchString(text), matchCost(textSize(text), textSize(pattern)), compiled != nil
		}
	}
	return nil
}

// testStrings is run for a call that has a stringTest. Anything but two strings takes the general way.
func (c *call) testStrings(test stringTest) evaluator {
	return func(f *Frame) ref.Val {
		first := c.args[0].eval(f)
		text, isText := first.(types.String)
		if !isText && c.stopsEarly && isError(first) {
			return first
		}
		second := c.args[1].eval(f)
		if operand, both := second.(types.String); isText && both {
			if result, cost, ok := test(string(text), string(operand)); ok {
				f.charge(cost)
				return types.Bool(result)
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

package cel

import (
	"math"
	"regexp"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/celgate/celgate/cel/values"
)

// shortcut gives the result and the price of a call whose arguments have the usual types. These are most of the calls that
// policies make, and going through cel-go's type guards and Kubernetes' estimator takes several times as long as the function itself.
// A nil result leaves the call to them. The second argument is nil for a function of one.
type shortcut func(f *Frame, first, second ref.Val) (result ref.Val, cost uint64)

// shortcutFor returns nil for a call that has none.
func shortcutFor(s *syntax, args []term) shortcut {
	switch {
	case len(args) == 1:
		return unaryShortcuts[s.name]
	case len(args) != 2:
		return nil
	case s.name == "compareTo":
		return compareQuantities
	case regexFunctions[s.name] != nil:
		return searching(s.name, args[1].constant)
	}
	return stringShortcuts[s.overload]
}

// withShortcut is run for a call that has a shortcut.
func (c *call) withShortcut(quick shortcut) evaluator {
	return func(f *Frame) ref.Val {
		var second ref.Val
		first := c.args[0].eval(f)
		if len(c.args) == 2 {
			if c.stopsEarly && isError(first) {
				return first
			}
			second = c.args[1].eval(f)
		}
		if result, cost := quick(f, first, second); result != nil {
			f.charge(cost)
			return result
		}
		f.args[0], f.args[1] = first, second
		return c.finish(f)
	}
}

// unaryShortcuts is by function, since a field's type is not known before it is read.
var unaryShortcuts = map[string]shortcut{
	overloads.TypeConvertString: func(_ *Frame, v, _ ref.Val) (ref.Val, uint64) {
		if _, isText := v.(types.String); isText {
			return v, 1
		}
		return nil, 0
	},
	overloads.Size: func(_ *Frame, v, _ ref.Val) (ref.Val, uint64) {
		if list, isList := v.(*values.List); isList {
			return list.Size(), 1
		}
		return nil, 0
	},
	"quantity": func(f *Frame, v, _ ref.Val) (ref.Val, uint64) {
		if text, isText := v.(types.String); isText && !strings.ContainsAny(string(text), "eE") { // An exponent must be sized first.
			return f.quantity(string(text)), textTraversal(string(text))
		}
		return nil, 0
	},
}

func compareQuantities(_ *Frame, first, second ref.Val) (ref.Val, uint64) {
	a, ok := first.(apiservercel.Quantity)
	b, both := second.(apiservercel.Quantity)
	if !ok || !both {
		return nil, 0
	}
	return types.Int(a.Cmp(*b.Quantity)), 1
}

// stringShortcuts is by overload.
var stringShortcuts = map[string]shortcut{
	overloads.AddString: onStrings(func(f *Frame, text, more string) (ref.Val, uint64) {
		f.build(uint64(len(text)+len(more)), 0)
		return types.String(text + more), traversal(textSize(text) + textSize(more))
	}),
	overloads.ContainsString: onStrings(func(_ *Frame, text, part string) (ref.Val, uint64) {
		return types.Bool(strings.Contains(text, part)), textTraversal(text) * textTraversal(part)
	}),
	overloads.StartsWithString: onStrings(func(_ *Frame, text, prefix string) (ref.Val, uint64) {
		return types.Bool(strings.HasPrefix(text, prefix)), textTraversal(prefix)
	}),
	overloads.EndsWithString: onStrings(func(_ *Frame, text, suffix string) (ref.Val, uint64) {
		return types.Bool(strings.HasSuffix(text, suffix)), textTraversal(suffix)
	}),
	"string_split_string": onStrings(func(f *Frame, text, separator string) (ref.Val, uint64) {
		parts := strings.Count(text, separator) + 1
		f.build(bytesPerPart*uint64(parts), 0)
		return values.Split(text, separator, parts), traversal(2 * textSize(text))
	}),
}

func onStrings(function func(f *Frame, first, second string) (ref.Val, uint64)) shortcut {
	return func(f *Frame, first, second ref.Val) (ref.Val, uint64) {
		a, ok := first.(types.String)
		b, both := second.(types.String)
		if !ok || !both {
			return nil, 0
		}
		return function(f, string(a), string(b))
	}
}

// longestQuickSearch is the length past which the general call must first weigh the time and memory of a search.
const longestQuickSearch = 4096

// searching is matches(), find() and findAll(), whose pattern cel-go and Kubernetes compile on each call unless it is a literal.
// constant is the pattern, if that is known beforehand.
func searching(function string, constant ref.Val) shortcut {
	var fixed *regexp.Regexp
	if pattern, ok := constant.(types.String); ok && patternSize(string(pattern)) <= maxCachedEntry {
		fixed, _ = regexp.Compile(string(pattern)) // The general call reports a bad pattern.
	}
	return onStrings(func(f *Frame, text, pattern string) (ref.Val, uint64) {
		compiled, cost := fixed, matchCost(textSize(text), textSize(pattern))
		if compiled == nil {
			compiled = patterns.get(pattern)
		}
		switch {
		case compiled == nil || len(text) > longestQuickSearch:
			return nil, 0
		case function == overloads.Matches:
			return types.Bool(compiled.MatchString(text)), cost
		case function == "find":
			return types.String(compiled.FindString(text)), cost
		}
		f.build(foundBytesPerByte*uint64(len(text)), 0)
		return types.NewStringList(types.DefaultTypeAdapter, compiled.FindAllString(text, -1)), cost
	})
}

func matchCost(text, pattern uint64) uint64 {
	return traversal(1+text) * uint64(math.Ceil(float64(pattern)*common.RegexStringLengthCostFactor))
}

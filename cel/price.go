package cel

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/celgate/celgate/cel/values"
)

// price is what cel-go's cost tracker charges for a call. Kubernetes exports the prices of its own functions;
// cel-go does not, so those are restated here, and a test holds them to the tracker.
type price func(args []ref.Val, result ref.Val) uint64

// maxCharge is far past every limit, and keeps sums from overflowing.
const maxCharge = 1 << 40

var kubernetesPrices library.CostEstimator

func priceOf(function, overload string) price {
	if p := extensionPrice(overload); p != nil {
		return p
	}
	if p := listPrice(overload); p != nil {
		return func(args []ref.Val, result ref.Val) uint64 { return min(p(args, result), maxCharge) }
	}
	standard := standardPrice(overload)
	// Kubernetes prices no operator but ==, which it makes no dearer than 1.
	if strings.HasPrefix(function, "_") && overload != overloads.Equals {
		return standard
	}
	return func(args []ref.Val, result ref.Val) uint64 {
		if cost := kubernetesPrices.CallCost(function, overload, args, result); cost != nil {
			return min(*cost, maxCharge)
		}
		return standard(args, result)
	}
}

func standardPrice(overload string) price {
	switch overload {
	case overloads.StartsWithString, overloads.EndsWithString:
		return func(args []ref.Val, _ ref.Val) uint64 { return traversal(size(args[1])) }
	case overloads.StringToBytes, overloads.BytesToString, overloads.ExtQuoteString, overloads.ExtFormatString:
		return func(args []ref.Val, _ ref.Val) uint64 { return traversal(size(args[0])) }
	case overloads.InList:
		return func(args []ref.Val, _ ref.Val) uint64 { return size(args[1]) }
	case overloads.Equals,
		overloads.LessString, overloads.GreaterString, overloads.LessEqualsString, overloads.GreaterEqualsString,
		overloads.LessBytes, overloads.GreaterBytes, overloads.LessEqualsBytes, overloads.GreaterEqualsBytes:
		return func(args []ref.Val, _ ref.Val) uint64 { return traversal(min(size(args[0]), size(args[1]))) }
	case overloads.AddString, overloads.AddBytes:
		return func(args []ref.Val, _ ref.Val) uint64 { return traversal(size(args[0]) + size(args[1])) }
	case overloads.ContainsString:
		return func(args []ref.Val, _ ref.Val) uint64 { return traversal(size(args[0])) * traversal(size(args[1])) }
	case overloads.Matches, overloads.MatchesString:
		return func(args []ref.Val, _ ref.Val) uint64 { return matchCost(size(args[0]), size(args[1])) }
	}
	return func([]ref.Val, ref.Val) uint64 { return 1 }
}

// listPrice covers cel-go's sets and lists extensions. Like theirs, it panics on some errors as arguments.
func listPrice(overload string) price {
	switch {
	case overload == "list_sets_contains_list" || overload == "list_sets_intersects_list":
		return func(args []ref.Val, _ ref.Val) uint64 { return 1 + listSize(args[0])*listSize(args[1]) }
	case overload == "list_sets_equivalent_list":
		return func(args []ref.Val, _ ref.Val) uint64 { return 1 + 2*listSize(args[0])*listSize(args[1]) }
	case overload == "list_slice" || overload == "lists_range" || overload == "list_reverse":
		return func(_ []ref.Val, result ref.Val) uint64 { return newListCost(1, listSize(result)) }
	case overload == "list_flatten":
		return func(args []ref.Val, _ ref.Val) uint64 { return newListCost(1, listSize(args[0])) }
	case overload == "list_flatten_int":
		return func(args []ref.Val, _ ref.Val) uint64 {
			return newListCost(float64(args[1].(types.Int)), listSize(args[0]))
		}
	case overload == "list_distinct" || strings.HasSuffix(overload, "_sort"):
		return func(args []ref.Val, _ ref.Val) uint64 { return pairwiseCost(args[0].(traits.Lister)) }
	case strings.HasSuffix(overload, "_sortByAssociatedKeys"):
		return func(args []ref.Val, _ ref.Val) uint64 { return pairwiseCost(args[1].(traits.Lister)) }
	}
	return nil
}

// listSize is size as those extensions have it, which do not look into an optional.
func listSize(v ref.Val) uint64 {
	if _, isOptional := v.(*types.Optional); isOptional {
		return 1
	}
	return size(v)
}

func newListCost(perItem float64, items uint64) uint64 {
	if perItem < 0 {
		perItem = 1
	}
	return uint64(min(float64(items)*perItem, maxCharge)) + 1 + common.ListCreateBaseCost
}

func pairwiseCost(list traits.Lister) uint64 {
	n, perPair := size(list), 2.0
	if n > 0 {
		if t := list.Get(types.IntZero).Type(); t == types.StringType || t == types.BytesType {
			perPair += common.StringTraversalCostFactor
		}
	}
	return newListCost(perPair, n*n)
}

// traversal keeps cel-go's floating point, in which 30 characters cost 4 and not 3.
func traversal(size uint64) uint64 {
	return uint64(math.Ceil(float64(size) * common.StringTraversalCostFactor))
}

// textTraversal is the price of reading a string. A short one needs no counting of characters.
func textTraversal(s string) uint64 {
	if len(s) <= 10 {
		return uint64(min(len(s), 1))
	}
	return traversal(textSize(s))
}

// compareCost is the price of comparing two strings. Short ones need no counting of characters.
func compareCost(a, b types.String) uint64 {
	if shorter := min(len(a), len(b)); shorter <= 10 {
		return uint64(min(shorter, 1))
	}
	return traversal(min(textSize(string(a)), textSize(string(b))))
}

// textSize counts characters, eight at a time while they are ASCII.
func textSize(s string) uint64 {
	rest := s
	for len(rest) >= 8 && binary.LittleEndian.Uint64([]byte(rest[:8]))&0x8080808080808080 == 0 {
		rest = rest[8:]
	}
	return uint64(len(s) - len(rest) + utf8.RuneCountInString(rest))
}

func size(v ref.Val) uint64 {
	switch v := v.(type) {
	case types.String:
		return textSize(string(v))
	case *values.List:
		return uint64(len(v.Items()))
	case types.Int, types.Bool, types.Null, *types.Err:
		return 1
	case *types.Optional:
		if v.HasValue() {
			return size(v.GetValue())
		}
	case traits.Sizer:
		return uint64(v.Size().(types.Int))
	}
	return 1
}

package cel

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/celgate/celgate/cel/values"
)

// Kubernetes' cost does not bound memory: it charges for a call after making it, and prices some calls by their
// arguments though the result is far larger. So the calls that can build much are sized first, in both evaluators.

// maxBuilt is the most that one Run may build. It is twenty times the largest object that Kubernetes stores.
const maxBuilt = 64 << 20

// The memory of one element of a list, and of one that is part of a longer string.
const bytesPerItem, bytesPerPart = 16, 32

var tooLarge = fmt.Sprintf("operation cancelled: the evaluation would build more than %d MiB of values", maxBuilt>>20)

// guard sizes the calls of one function. Its arguments may be of any type, errors included.
type guard struct {
	// size gives the bytes that the result keeps, and those that the call only walks through or needs while it runs.
	size func(args []ref.Val) (kept, temporary uint64)
	// quadratic marks a function whose price follows from its arguments, and can stand for hours of work.
	quadratic bool
}

var guards = map[string]*guard{
	operators.Add:       {size: sumSize},
	operators.Equals:    {size: comparisonSize},
	operators.NotEquals: {size: comparisonSize},
	operators.In:        {size: searchSize},

	"replace": {size: replacedSize}, "join": {size: joinedSize}, "format": {size: formattedSize}, "split": {size: splitSize},
	"lowerAscii": copying(1), "upperAscii": copying(1), "substring": copying(1), "strings.quote": copying(2), "jsonpatch.escapeKey": copying(2),
	overloads.TypeConvertBytes: copying(1), overloads.TypeConvertString: {size: stringSize},
	"url": copying(1), "getEscapedPath": copying(3), "getQuery": copying(32),
	"quantity": {size: quantitySize}, "isQuantity": {size: quantitySize},

	"json.unmarshal": copying(48), "json.marshal": {size: marshalledSize}, "base64.decode": copying(1), "base64.encode": copying(2),

	overloads.Matches: {matchSize, true}, "find": {matchSize, true}, "findAll": {foundSize, true},

	"lists.range": {size: rangeSize}, "flatten": {size: flattenedSize},
	"reverse": copying(1), "slice": copying(1), "optional.unwrap": copying(1), "unwrapOpt": copying(1),
	"sort": {walkedSize, true}, "@sortByAssociatedKeys": {walkedSize, true}, "distinct": {walkedSize, true},
	"sets.contains": {walkedSize, true}, "sets.intersects": {walkedSize, true}, "sets.equivalent": {walkedSize, true},
	"indexOf": walking, "lastIndexOf": walking, "includes": walking, "isSorted": walking, "sum": walking, "min": walking, "max": walking,
}

// isPastCostLimit reports whether a call need not be made, since its price alone ends the expression.
func (g *guard) isPastCostLimit(price price, args []ref.Val) bool {
	const leastLength = 256 // Shorter arguments are too cheap to be worth pricing twice.
	first, last := args[0], args[len(args)-1]
	return g.quadratic && length(first)+length(last) > leastLength && first.Type() == last.Type() && price(args, nil) > celconfig.PerCallLimit
}

// reserveMemory counts what a call will build, and reports whether that fits.
func (f *Frame) reserveMemory(kept, temporary uint64) bool {
	f.built += kept
	return f.built+temporary <= f.buildLimit
}

// length is the memory of a value itself, without that of its elements.
func length(v ref.Val) uint64 {
	switch v := v.(type) {
	case types.String:
		return uint64(len(v))
	case types.Bytes:
		return uint64(len(v))
	case traits.Lister:
		return bytesPerItem * uint64(values.Len(v))
	case apiservercel.URL:
		return uint64(len(v.Path) + len(v.RawQuery))
	}
	return 0
}

func text(args []ref.Val, i int) string {
	if i >= len(args) {
		return ""
	}
	s, _ := args[i].(types.String)
	return string(s)
}

// deepSize is zero for a value that cannot hold more than the request did.
func deepSize(v ref.Val) uint64 {
	if !values.MayRepeat(v) {
		return 0
	}
	return values.Size(v, maxBuilt)
}

func copying(times uint64) *guard {
	return &guard{size: func(args []ref.Val) (uint64, uint64) { return times * length(args[0]), 0 }}
}

func marshalledSize(args []ref.Val) (kept, temporary uint64) {
	return values.Size(args[0], values.MaxObjectBytes), 0
}

var walking = &guard{size: func(args []ref.Val) (uint64, uint64) { return 0, deepSize(args[0]) }}

// walkedSize is for the functions that compare their arguments' elements, and give at most a copy of the first.
func walkedSize(args []ref.Val) (kept, temporary uint64) {
	return length(args[0]), max(deepSize(args[0]), deepSize(args[len(args)-1]))
}

// sumSize counts a sum of lists as temporary, since long lists are chained and not copied.
func sumSize(args []ref.Val) (kept, temporary uint64) {
	sum := length(args[0]) + length(args[1])
	if _, list := args[0].(traits.Lister); list {
		return 0, sum
	}
	return sum, 0
}

func comparisonSize(args []ref.Val) (kept, temporary uint64) {
	if !values.MayRepeat(args[0]) {
		return 0, 0
	}
	temporary = deepSize(args[1])
	if temporary > maxBuilt {
		temporary = deepSize(args[0]) // A comparison ends with the smaller side.
	}
	return 0, temporary
}

func searchSize(args []ref.Val) (kept, temporary uint64) {
	_, temporary = comparisonSize(args)
	if list, ok := args[1].(traits.Lister); ok && values.MayRepeat(list) {
		temporary = max(temporary, length(list))
	}
	return 0, temporary
}

func stringSize(args []ref.Val) (kept, temporary uint64) {
	copied, _ := args[0].(types.Bytes)
	return uint64(len(copied)), 0
}

// occurrences counts the second argument in the first, up to the limit that may stand at index limit.
func occurrences(args []ref.Val, limit int) uint64 {
	count := uint64(strings.Count(text(args, 0), text(args, 1)))
	if limit < len(args) {
		if most, ok := args[limit].(types.Int); ok && most >= 0 {
			count = min(count, uint64(most))
		}
	}
	return count
}

func replacedSize(args []ref.Val) (kept, temporary uint64) {
	if count := occurrences(args, 3); count > 0 {
		kept = length(args[0]) + count*length(args[2])
	}
	return kept, 0
}

func splitSize(args []ref.Val) (kept, temporary uint64) {
	return bytesPerPart * (occurrences(args, 2) + 1), 0
}

func joinedSize(args []ref.Val) (kept, temporary uint64) {
	return values.Size(args[0], maxBuilt) + length(args[0])/bytesPerItem*uint64(len(text(args, 1))), 0
}

// formattedSize adds the digits that a clause such as %.999f asks for.
func formattedSize(args []ref.Val) (kept, temporary uint64) {
	kept = length(args[0]) + 2*values.Size(args[1], maxBuilt)
	for _, clause := range strings.Split(text(args, 0), "%.")[1:] {
		kept += leadingNumber(clause)
	}
	return kept, 0
}

// quantitySize is for exponents such as that of 1e999999999, which arithmetic writes out in full.
// The time for that grows faster than the digits do.
func quantitySize(args []ref.Val) (kept, temporary uint64) {
	written := text(args, 0)
	digits := uint64(len(written))
	if i := strings.LastIndexAny(written, "eE"); i >= 0 {
		digits += leadingNumber(strings.TrimLeft(written[i+1:], "+-"))
	}
	if digits < 1000 || strings.Trim(written, "0123456789.+-eEinumkKMGTP") != "" { // Any other text fails at once.
		return 0, 0
	}
	return 0, 1000 * digits
}

// leadingNumber is the number that text starts with, up to 2^32.
func leadingNumber(text string) uint64 {
	digits := text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
	if digits == "" {
		return 0
	}
	n, _ := strconv.ParseUint(digits, 10, 32) // It gives the largest value for one that is out of range.
	return n
}

// matchSize also bounds the time of a match, which is that of running each instruction on each character.
func matchSize(args []ref.Val) (kept, temporary uint64) {
	program := patternSize(text(args, 1))
	return 0, max(program, program/bytesPerInstruction*length(args[0])/16)
}

const foundBytesPerByte = 4

func foundSize(args []ref.Val) (kept, temporary uint64) {
	_, temporary = matchSize(args)
	return foundBytesPerByte * length(args[0]), temporary
}

func rangeSize(args []ref.Val) (kept, temporary uint64) {
	const longest = 1_000_000 // cel-go refuses a longer range.
	if n, ok := args[0].(types.Int); ok && n > 0 && n <= longest {
		kept = bytesPerItem * uint64(n)
	}
	return kept, 0
}

func flattenedSize(args []ref.Val) (kept, temporary uint64) {
	return bytesPerItem * countItems(args[0], maxBuilt/bytesPerItem), 0
}

// countItems counts the elements of a list and of the lists within it, and stops once past limit.
func countItems(v ref.Val, limit uint64) (count uint64) {
	list, ok := v.(traits.Lister)
	for i := 0; ok && i < values.Len(list) && count <= limit; i++ {
		count += 1 + countItems(list.Get(types.Int(i)), limit-count)
	}
	return count
}

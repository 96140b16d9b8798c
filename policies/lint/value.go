package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// paths are places in a request, such as object.spec.containers[].image. All items of a list share one path.
type paths = sets.Set[string]

// value is what is known of an expression's result without an object. The zero value may be anything.
// Its maps and slices are shared, so they are never changed.
type value struct {
	constant ref.Val
	// unlike are strings that the value is certainly not.
	unlike sets.Set[string]
	// fallbacks are the constant strings that it may be beside its sources, as after orValue().
	fallbacks sets.Set[string]
	// typeName is that of an Object initializer.
	typeName string
	// template is a string that was joined from constants and gaps.
	template string
	// sources are the parts of the request that the value may be.
	sources map[string]kinds.Type
	// nullInput is the name of the input that the value is, if this request lacks it.
	nullInput string
	optional  bool
	// An optional may be known to be empty, to be full, or to hold a constant.
	empty, full bool
	holds       ref.Val
	// mixed is set when it may also be a constant of another type than its sources, as after orValue('').
	mixed bool

	// items are what a list holds beside the items of its sources. A literal list has exactly these.
	items   []value
	literal bool
	// length is that of a list on an ordinary object, when its sources do not tell.
	length  float64
	entries map[string]entry

	// ifTrue and ifFalse are the paths that exist when the value is true, and false.
	ifTrue, ifFalse paths
	// probed are the paths that ?. stepped through on the way to the value.
	probed paths
	// given are the paths that exist because the value passed a filter.
	given paths
	// keyOf are the maps that the value is a key of.
	keyOf paths
	// grownFrom are the paths that the value was added up from.
	grownFrom paths

	effects
}

// entry is a field of a literal map or of an initializer.
type entry struct {
	value
	at place
}

// effects are what evaluating an expression involves, whatever its result.
type effects struct {
	// risks are the reads that can fail, and that no guard has covered so far.
	risks sets.Set[risk]
	reads paths
	cost  float64
}

// risk is a read of something that may be missing.
type risk struct {
	at   place
	path string
	// hazard is the rule's concern, and advice its message.
	hazard hazard
	advice string
}

type hazard int

const (
	optionalField hazard = iota
	foreignField
	nullInput
	absentParent
	absentParamKey
)

func (e effects) and(other effects) effects {
	return effects{union(e.risks, other.risks), union(e.reads, other.reads), e.cost + other.cost}
}

// guardedBy drops the risks of reading paths that are known to exist.
func (e effects) guardedBy(present paths) effects {
	if len(present) > 0 && len(e.risks) > 0 {
		e.risks = e.risks.Clone()
		maps.DeleteFunc(e.risks, func(r risk, _ sets.Empty) bool { return present.Has(r.path) || present.Has(siblingsOf(r.path)) })
	}
	return e
}

// after adds the effects of what was evaluated on the way to v.
func (v value) after(earlier effects) value {
	v.effects = v.and(earlier)
	return v
}

// pure is v as a name that is bound to it yields it: already evaluated.
func (v value) pure() value {
	v.effects = effects{}
	return v
}

func boolean(b bool) value { return value{constant: types.Bool(b)} }

func text(s string) value { return value{constant: types.String(s)} }

func (v value) is(b bool) bool { return v.constant == types.Bool(b) }

func (v value) isConstant() bool { return v.constant != nil || v.literal }

func (v value) text() (string, bool) {
	s, ok := v.constant.(types.String)
	return string(s), ok
}

// when gives the paths that exist when v has the given truth.
func (v value) when(truth bool) paths {
	if truth {
		return v.ifTrue
	}
	return v.ifFalse
}

func (v value) negated() value {
	result := value{ifTrue: v.ifFalse, ifFalse: v.ifTrue, effects: v.effects}
	if b, ok := v.constant.(types.Bool); ok {
		result.constant = !b
	}
	return result
}

func (v value) sourcePaths() paths { return sets.KeySet(v.sources) }

// maxItems bounds what is remembered of a list, which variables could otherwise double again and again.
const maxItems = 64

// either is a value that may be a or b. It has no effects.
func either(a, b value) value {
	sources := map[string]kinds.Type{}
	maps.Copy(sources, a.sources)
	maps.Copy(sources, b.sources)
	items := slices.Concat(a.items, b.items)
	return value{
		sources: sources, optional: a.optional || b.optional, fallbacks: union(a.texts(), b.texts()),
		mixed: a.mixed || b.mixed || a.category() != b.category() && (a.isConstant() || b.isConstant()),
		items: items[:min(len(items), maxItems)], length: max(a.ordinaryLength(), b.ordinaryLength()),
		probed: union(a.probed, b.probed), given: union(a.given, b.given), grownFrom: union(a.grownFrom, b.grownFrom),
	}
}

// texts are the constant strings that v may be.
func (v value) texts() sets.Set[string] {
	if s, ok := v.text(); ok {
		return sets.New(s)
	}
	return v.fallbacks
}

// category is Unknown unless all that v may be agrees.
func (v value) category() kinds.Category {
	switch v.constant.(type) {
	case types.String:
		return kinds.String
	case types.Bool:
		return kinds.Bool
	case types.Int, types.Uint, types.Double:
		return kinds.Number
	}
	if v.literal {
		return kinds.List
	}
	if v.template != "" && v.template != strings.Repeat(gap, len(v.template)) {
		return kinds.String
	}
	found := sets.New[kinds.Category]()
	for _, t := range v.sources {
		found.Insert(t.Category())
	}
	if only, _ := found.PopAny(); len(found) == 0 && !v.optional && !v.mixed {
		return only
	}
	return kinds.Unknown
}

// union shares a set where it can, unlike the method of that name.
func union[T comparable](a, b sets.Set[T]) sets.Set[T] {
	switch {
	case len(a) >= len(b) && a.IsSuperset(b):
		return a
	case len(a) < len(b) && b.IsSuperset(a):
		return b
	}
	return a.Union(b)
}

var identifier = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)

// fieldPath spells a field or key as CEL would.
func fieldPath(parent, name string) string {
	if identifier.MatchString(name) {
		return parent + "." + name
	}
	return parent + "['" + name + "']"
}

func itemPath(parent string) string { return parent + "[]" }

// siblingsOf stands for all fields of the record that path is a field of.
func siblingsOf(path string) string { return path[:strings.LastIndexByte(path, '.')+1] + "*" }

// within says whether path is outer or a part of it.
func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func anyWithin(all paths, outer string) bool {
	for path := range all {
		if within(path, outer) {
			return true
		}
	}
	return false
}

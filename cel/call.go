package cel

import (
	"slices"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/celgate/celgate/cel/values"
)

// maxArgs is the most arguments that a function takes, its receiver included.
const maxArgs = 5

func (b *builder) call(s *syntax) term {
	if s.calls(operators.LogicalAnd) || s.calls(operators.LogicalOr) || s.calls(operators.LogicalNot) {
		return b.junction(s)
	}
	args := b.buildAll(s.args)
	switch {
	case s.name == operators.Equals || s.name == operators.NotEquals:
		return b.equality(s.name, args[0], args[1])
	case s.name == "or" || s.name == "orValue":
		return b.orElse(s.name, args[0], args[1])
	case s.overload == overloads.InList && args[1].literal:
		if lookup, ok := b.membership(args[0], args[1]); ok {
			return lookup
		}
	}
	t := b.function(s, args)
	if overloads.IsTypeConversionFunction(s.name) && len(args) == 1 && args[0].literal {
		return b.asLiteral(t)
	}
	return t
}

// asLiteral marks what cel-go computes while planning, and so does not charge for.
func (b *builder) asLiteral(t term) term {
	if t.constant == nil {
		return b.decline()
	}
	return term{node: t.node, literal: true}
}

// binding makes the same choice of overload as cel-go's planner.
func (c *checker) binding(function, overload string) (*functions.Overload, bool) {
	if binding, found := c.functions.FindOverload(overload); found {
		return binding, true
	}
	return c.functions.FindOverload(function)
}

// function calls cel-go's or Kubernetes' implementation.
func (b *builder) function(s *syntax, args []term) term {
	binding, found := b.checker.binding(s.name, s.overload)
	if !found || len(args) > maxArgs {
		return b.decline()
	}
	c := &call{args: args, strict: !binding.NonStrict, price: priceOf(s.name, s.overload), guard: guards[s.name]}
	c.apply, c.stopsEarly = bind(binding, len(args))
	if binding.OperandTrait != 0 {
		c.apply = requiringTrait(binding.OperandTrait, c.apply)
	}
	r := recipe{name: s.name + " " + s.overload, operands: args, node: node{run: c.run}}
	switch s.name {
	case operators.Add:
		c.apply = concatenating(c.apply)
	case overloads.Matches, "find", "findAll":
		// cel-go swaps in another implementation for a literal pattern, with its own errors.
		if pattern, ok := args[1].constant.(types.String); ok && args[1].literal {
			c.apply, c.stopsEarly, r.name = withLiteralPattern(regexFunctions[s.name], string(pattern), len(args)), true, r.name+" literal"
			c.guard = &guard{size: copying(4).size, quadratic: true} // The pattern was sized when it was compiled.
		}
	case "indexOf", "lastIndexOf":
		c.pricedByList = true
	case "quantity":
		r.depends = level(requestLevel) // Comparing may rewrite a quantity, so requests must not share one.
	case "isInteger", "asInteger", "asApproximateFloat":
		c.apply = decliningDecimals(c.apply)
	}
	if quick := shortcutFor(s, args); quick != nil {
		r.run = c.withShortcut(quick)
	}
	return b.add(r)
}

type implementation func(f *Frame, args []ref.Val) ref.Val

type call struct {
	args         []term
	apply        implementation
	price        price
	guard        *guard // It is nil for a function that builds little.
	pricedByList bool   // The price is a walk through all of the receiver, and depends on nothing else.
	strict       bool   // An argument's error is the result.
	stopsEarly   bool   // After such an error, the later arguments and the call are neither evaluated nor charged.
}

func (c *call) run(f *Frame) ref.Val {
	var evaluated [maxArgs]ref.Val
	for i := range c.args {
		evaluated[i] = c.args[i].eval(f)
		if c.stopsEarly && i < len(c.args)-1 && c.strict && isError(evaluated[i]) {
			return evaluated[i]
		}
	}
	for i := range c.args { // The slots are filled only now, since evaluating an argument may make calls too.
		f.args[i] = evaluated[i]
	}
	return c.finish(f)
}

// finish applies the function to the frame's arguments, a slice of which need not be allocated.
func (c *call) finish(f *Frame) (result ref.Val) {
	args := f.args[:len(c.args)]
	if c.guard != nil {
		if c.guard.isPastCostLimit(c.price, args) {
			f.charge(c.price(args, nil))
			return errCostLimit
		}
		if !c.pricedByList || !f.walked.holds(args[0]) {
			f.build(c.guard.size(args))
		}
	}
	if i := slices.IndexFunc(args, isError); i >= 0 && c.strict {
		result = args[i]
	} else {
		result = c.apply(f, args)
	}
	if c.pricedByList {
		f.charge(f.walked.price(c.price, args))
	} else {
		f.charge(c.price(args, result))
	}
	return result
}

// walkedList remembers the last list that was priced by walking it. Policies call indexOf() on a list for each of
// its elements, since map() gives no index, and walking it every time would take far longer than the searches.
type walkedList struct {
	list *values.List
	cost uint64
}

func (w *walkedList) holds(v ref.Val) bool {
	list, _ := v.(*values.List)
	return list != nil && list == w.list
}

func (w *walkedList) price(price price, args []ref.Val) uint64 {
	if !w.holds(args[0]) {
		w.list, _ = args[0].(*values.List)
		w.cost = price(args, nil)
	}
	return w.cost
}

func bind(binding *functions.Overload, arity int) (_ implementation, variadic bool) {
	switch {
	case arity == 1 && binding.Unary != nil:
		return func(_ *Frame, args []ref.Val) ref.Val { return binding.Unary(args[0]) }, false
	case arity == 2 && binding.Binary != nil:
		return func(_ *Frame, args []ref.Val) ref.Val { return binding.Binary(args[0], args[1]) }, false
	}
	return func(_ *Frame, args []ref.Val) ref.Val { return binding.Function(args...) }, true
}

func requiringTrait(trait int, apply implementation) implementation {
	return func(f *Frame, args []ref.Val) ref.Val {
		if !args[0].Type().HasTrait(trait) {
			panic(declined)
		}
		return apply(f, args)
	}
}

// concatenating keeps the sum of two lists a values.List, which loops run over fastest.
func concatenating(add implementation) implementation {
	return func(f *Frame, args []ref.Val) ref.Val {
		if _, text := args[0].(types.String); text {
			return add(f, args)
		}
		first, ok := args[0].(traits.Lister)
		second, both := args[1].(traits.Lister)
		if _, accumulator := args[0].(traits.MutableLister); !ok || !both || accumulator {
			return add(f, args)
		}
		if items := values.Len(first) + values.Len(second); items <= values.CopyLimit {
			f.build(bytesPerItem*uint64(items), 0)
		} else if f.folding {
			panic(declined) // cel-go's chained list fills a cache when read, so requests must not share one.
		}
		return values.Concat(first, second)
	}
}

// decliningDecimals guards the functions whose answer depends on how a quantity is held. A comparison may turn
// that into a decimal, and with shared subexpressions the comparison may have been another policy's.
func decliningDecimals(apply implementation) implementation {
	return func(f *Frame, args []ref.Val) ref.Val {
		if slices.ContainsFunc(args, isDecimal) {
			panic(declined)
		}
		return apply(f, args)
	}
}

func isDecimal(v ref.Val) bool {
	q, ok := v.(apiservercel.Quantity)
	if !ok {
		return false
	}
	probe := *q.Quantity
	probe.AsDec()
	return probe == *q.Quantity
}

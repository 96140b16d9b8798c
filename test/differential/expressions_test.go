package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// generator makes random inputs from one seed.
type generator struct {
	*rand.Rand
	roots     []string // An expression may read these objects.
	variables []string
	locals    []string
	recent    map[string][]string // These expressions, by sort, are repeated so that there is something to share.
}

func newGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), roots: []string{"object", "object", "oldObject"}, recent: map[string][]string{}}
}

// fuzzSeeds makes each seed of four parts. The fuzzer changes a number by at most 100, so with one it would try the same few thousand over and over.
func fuzzSeeds[T any](f *testing.F, check func(*testing.T, uint64) T) {
	const middle = uint16(1 << 15)
	f.Add(middle, middle, middle, middle)
	f.Fuzz(func(t *testing.T, a, b, c, d uint16) { check(t, uint64(a)<<48|uint64(b)<<32|uint64(c)<<16|uint64(d)) })
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// groups is a copy, because v0.37 errs when the request's own list is compared with another type. celgate answers false, as 1.34 does.
const groups = "dyn(request.userInfo.groups.map(group, group))"

// A production has holes: <B>ool, <N>umber, <S>tring, <L>ist, <M>ap, <O>ptional and <A>nything. <R> is a root object,
// <F> a field's name, and <x> and <y> declare a loop variable for the holes after them.
var grammar = map[string]struct{ leaves, branches []string }{
	"B": {
		leaves: []string{
			"true", "false", "<R>.spec.flag", "has(<R>.spec.<F>)", "has(<R>.spec.inner.<F>)", "<R>.kind == 'Widget'",
			"request.operation == 'CREATE'", "oldObject == null", "has(request.subResource)", "'web' in request.userInfo.groups",
		},
		branches: []string{
			"(<B> && <B>)", "(<B> || <B>)", "(<B> && <B> && <B>)", "(<B> || <B> && <B>)", "!(<B>)", "(<B> ? <B> : <B>)", "<A> == <A>", "<A> != <A>",
			"<S> == <S>", "<S> != <S>", "<N> == <N>", "<N> < <N>", "<N> >= <N>", "<S> < <S>", "<A> > <A>", "<L> == <L>", "<M> == <M>", "<O> == <O>", "<A> == null",
			"has(<A>.<F>)", "has(<A>.<F>.<F>)", "has(<A>.?<F>.<F>)", "has(<O>.<F>)", "<O>.hasValue()", "<A> in <L>", "<S> in <M>", "<A> in <A>",
			"<A> in ['a', 'web', 'b']", "<A> in [1, 2]", "<A> in [dyn(1.0), dyn('a'), dyn(true), dyn(2u)]", "<A> in []", "<A> in [[1], [2]]",
			"<L>.all(<x>, <B>)", "<L>.exists(<x>, <B>)", "<L>.exists_one(<x>, <B>)", "<M>.all(<x>, <B>)", "<A>.exists(<x>, <B>)",
			"<L>.all(<x>, <L>.exists(<y>, <B>))", "<L>.all(<x>, <y>, <B>)", "<M>.exists(<x>, <y>, <B>)", "<L>.existsOne(<x>, <y>, <B>)",
			"<S>.contains(<S>)", "<S>.startsWith(<S>)", "<S>.endsWith(<S>)", "<S>.matches('^[a-w]+$')", "<S>.matches(<S>)", "matches(<S>, 'b|' + 'é')",
			"sets.contains(<L>, <L>)", "sets.intersects(<L>, <L>)", "sets.equivalent(<L>, <L>)", "<L>.isSorted()", "type(<A>) == string", "type(<A>) == type(<A>)",
			"isQuantity(<S>)", "<Q>.isGreaterThan(<Q>)", "<Q> == <Q>", "<Q>.isInteger()", "isIP(<S>)", "cidr('10.0.0.0/8').containsIP(<S>)", "isURL(<S>)",
			"format.dns1123Label().validate(<S>).hasValue()", "semver('1.2.3').isLessThan(semver(<S>))", "duration(<S>) > duration('1s')", "bool(<A>)",
		},
	},
	"N": {
		leaves: []string{"0", "1", "2", "dyn(1.0)", "dyn(2.5)", "dyn(1u)", "9223372036854775807", "<R>.spec.count", "<R>.spec.ratio", "int('3')"},
		branches: []string{
			"(<N> + <N>)", "(<N> - <N>)", "(<N> * <N>)", "(<N> / <N>)", "(<N> % <N>)", "-(<N>)", "size(<A>)", "<S>.size()", "size(<L>)", "size(<M>)", "int(<A>)", "dyn(double(<N>))",
			"(<B> ? <N> : <N>)", "<L>.indexOf(<A>)", "<S>.indexOf(<S>)", "<S>.lastIndexOf(<S>, <N>)", "dyn(<L>).sum()", "dyn(<L>).max()", "<Q>.compareTo(<Q>)", "<Q>.asInteger()",
		},
	},
	"S": {
		leaves: []string{
			"''", "'a'", "'web'", "'name'", "'('", "'héllo wörld, héllo wörld again!'", "'10.1.2.3'", "'1.5Gi'", "'90s'",
			"<R>.spec.text", "<R>.spec.size", "<R>.metadata.name", "<R>.kind", "request.name", "request.userInfo.username", "namespaceObject.metadata.name",
		},
		branches: []string{
			"(<S> + <S>)", "('prefix: ' + <S> + '/' + <S>)", "string(<A>)", "<S>.lowerAscii()", "<S>.upperAscii()", "<S>.trim()", "<S>.replace(<S>, <S>)", "<S>.substring(<N>)",
			"<S>.charAt(<N>)", "<L>.join(<S>)", "'%s'.format([<A>])", "(<B> ? <S> : <S>)", "<S>.find('[a-z]+')", "<S>.find(<S>)", "strings.quote(<S>)", "string(bytes(<S>))",
		},
	},
	"Q": {
		leaves:   []string{"quantity('1')", "quantity('250m')", "quantity('1.5Gi')", "quantity(<R>.spec.size)"},
		branches: []string{"quantity(<S>)", "<Q>.add(<Q>)", "<Q>.sub(1)"},
	},
	"L": {
		leaves: []string{"<R>.spec.items", "<R>.spec.items", "<R>.spec.names", "<R>.spec.numbers", "<R>.spec.mixed", groups, "[dyn('a'), dyn('web')]", "dyn([1, 2, 3])", "[]"},
		branches: []string{
			"[<A>]", "[<A>, <A>]", "[?<O>, <A>]", "(<L> + <L>)", "<L>.filter(<x>, <B>)", "<L>.map(<x>, <A>)", "<L>.map(<x>, <B>, <A>)", "dyn(<L>.map(<x>, 1))", "<M>.map(<x>, <A>)",
			"<L>.transformList(<x>, <y>, <A>)", "<L>.transformList(<x>, <y>, <B>, <A>)", "<A>.?<F>.orValue([])", "(<B> ? <L> : <L>)", "dyn(<S>.split(<S>))", "dyn(<S>.findAll('[a-z]'))", "dyn(<S>.findAll(<S>))",
			"dyn(<S>.findAll('[a-z]', <N>))", "<L>.distinct()", "<L>.reverse()", "dyn(<L>).sort()", "dyn([3, 1].sort())", "<L>.slice(<N>, <N>)", "dyn(<L>).flatten()", "dyn(<L>).flatten(<N>)",
			"dyn(lists.range(size(<L>)))", "<L>.sortBy(<x>, string(<A>))", "(dyn(lists.range(200)) + dyn(lists.range(size(<L>) + 100))).filter(<x>, false)",
		},
	},
	"M": {
		leaves: []string{"<R>.spec.inner", "<R>.metadata.labels", "dyn({'name': 'web'})", "{}"},
		// No key can be a list or a map. CEL does not define those, and cel-go compares their addresses.
		branches: []string{
			"dyn({string(<S>): <A>})", "dyn({?'name': <O>})", "dyn({-(<N>): <A>})", "dyn({!(<B>): <A>})", "dyn(<M>.transformMap(<x>, <y>, <A>))",
			"dyn(<L>.transformMapEntry(<x>, <y>, <B>, {string(<S>): <A>}))", "(<B> ? <M> : <M>)",
		},
	},
	"O": {
		leaves:   []string{"<R>.?spec.?<F>", "<R>.spec.?<F>.<F>", "<R>.spec.items[?0].<F>", "optional.none()"},
		branches: []string{"<A>.?<F>", "<O>.<F>", "<O>.?<F>", "<A>[?<A>]", "<M>[?<S>]", "<L>[?<N>]", "<O>.or(<O>)", "optional.of(<A>)", "optional.ofNonZeroValue(<A>)", "<O>.optMap(<x>, <A>)", "<O>.optFlatMap(<x>, <O>)", "<L>.first()", "(<B> ? <O> : <O>)"},
	},
	"A": {
		leaves: []string{"<R>.spec.<F>", "<R>.spec.inner.<F>", "<R>.spec.items[0]", "<R>.spec.items[1].<F>", "<R>.spec['<F>']", "dyn(null)"},
		branches: []string{
			"dyn(<B>)", "dyn(<N>)", "dyn(<S>)", "dyn(<S>)", "dyn(<L>)", "dyn(<M>)", "dyn(<O>)", "<A>.<F>", "<A>[<A>]", "<L>[<N>]", "<M>[<S>]", "<A>[has(<A>.<F>)]",
			"<O>.orValue(<A>)", "<O>.value()", "<A>.orValue(<A>)", "(<B> ? <A> : <A>)", "(<B> ? <A> : <A>).<F>", "(<A> + <A>)",
		},
	},
}

var (
	hole       = regexp.MustCompile(`<[A-Zxy]>`)
	fieldNames = []string{"name", "name", "port", "tags", "text", "count", "flag", "items", "inner", "nothing", "absent"}
)

// expression returns an expression of a sort. Most compile, and many fail on some objects.
func (g *generator) expression(sort string, depth int) string {
	switch {
	case len(g.locals) > 0 && sort != "Q" && g.chance(45) && (depth <= 0 || sort == "A"):
		return pick(g, g.locals...) + pick(g, "", "", ".name", ".port", ".tags")
	case len(g.variables) > 0 && sort != "Q" && g.chance(8):
		name := "variables." + pick(g, g.variables...)
		return pick(g, name, name, name+".name", "dyn(has("+name+"))")
	case len(g.recent[sort]) > 0 && g.chance(12):
		return pick(g, g.recent[sort]...)
	case sort != "A" && sort != "Q" && g.chance(4):
		sort = "A" // most likely of the wrong type
	}
	productions := grammar[sort].branches
	if depth <= 0 || g.chance(15) {
		productions = grammar[sort].leaves
	}
	outer := g.locals
	text := hole.ReplaceAllStringFunc(pick(g, productions...), func(h string) string { return g.fill(h[1:2], depth-1) })
	if g.locals = outer; len(outer) == 0 && !strings.Contains(text, "variables.") && !strings.Contains(text, "params") {
		g.recent[sort] = append(g.recent[sort], "("+text+")")
	}
	if sort == "B" {
		return "(" + text + ")"
	}
	return text
}

func (g *generator) fill(hole string, depth int) string {
	switch hole {
	case "R":
		return pick(g, g.roots...)
	case "F":
		return pick(g, fieldNames...)
	case "x", "y":
		// Few names, so that loops shadow each other, and now and then an input.
		name := pick(g, map[string][]string{"x": {"a", "a", "b", "oldObject"}, "y": {"c", "d"}}[hole]...)
		g.locals = append(slices.Clip(g.locals), name)
		return name
	}
	return g.expression(hole, depth)
}

// widget returns a custom resource, in which any field may be missing or of another type.
func (g *generator) widget(name string) map[string]any {
	text := func() any {
		return pick(g, "", "a", "web", "name", "B", "héllo wörld, héllo wörld again!", "10.0.0.1", "1.2.4", " padded <&> \"text\" ", "two\nlines")
	}
	number := func() any {
		return pick[any](g, int64(0), int64(1), int64(2), int64(-7), int64(8080), 2.5, int64(1)<<60)
	}
	list := func(of func() any) func() any {
		return func() any {
			items := make([]any, g.IntN(4))
			for i := range items {
				items[i] = of()
			}
			return items
		}
	}
	object := func(fields ...any) func() any {
		return func() any {
			out := map[string]any{}
			for i := 0; i < len(fields); i += 2 {
				if v := fields[i+1].(func() any)(); g.chance(88) {
					out[fields[i].(string)] = pick(g, v, v, v, v, v, v, v, v, v, v, v, v, v, v, nil, number())
				}
			}
			return out
		}
	}
	item := object("name", text, "port", number, "tags", list(text))
	spec := object(
		"flag", func() any { return g.chance(50) }, "count", number, "ratio", func() any { return 0.5 }, "text", text,
		"size", func() any { return pick(g, "1", "1Gi", "1.5Gi", "100m", "lots") }, "nothing", func() any { return nil },
		"names", list(text), "numbers", list(number), "items", list(item), "inner", object("name", text),
		"mixed", list(func() any { return pick(g, text, number, item, list(number))() }),
	)
	metadata := map[string]any{"name": name}
	if g.chance(80) {
		metadata["labels"] = map[string]any{pick(g, "tier", "team"): pick(g, "a", "b")}
	}
	return map[string]any{"apiVersion": "example.test/v1", "kind": "Widget", "metadata": metadata, "spec": spec()}
}

// compiling draws expressions until one is accepted.
func (g *generator) compiling(accepts func(string) bool, format, sort string, depth int) string {
	for {
		if text := fmt.Sprintf(format, g.expression(sort, depth)); len(text) < 4000 && accepts(text) {
			return text
		}
		clear(g.recent) // One of them may be what does not compile.
	}
}

package migrate

import (
	"slices"
	"strings"
)

func not(e expr) expr {
	switch {
	case e.isTrue() || e.isFalse():
		return truth(e.isFalse())
	case e.precedence == conjunction:
		return or(each(e.operands, not)...)
	case e.precedence == disjunction:
		return and(each(e.operands, not)...)
	case e.opposite != nil:
		opposite := *e.opposite
		opposite.opposite = &e
		return opposite
	}
	return expr{text: "!" + e.within(unary), precedence: unary, opposite: &e}
}

func and(operands ...expr) expr { return junction(conjunction, operands) }
func or(operands ...expr) expr  { return junction(disjunction, operands) }

func implies(condition, consequence expr) expr { return or(not(condition), consequence) }

// junction simplifies each operand by what the others must be for it to matter.
func junction(level precedence, operands []expr) expr {
	neutral, operator := always, " && "
	if level == disjunction {
		neutral, operator = never, " || "
	}
	var kept, facts []expr
	for _, operand := range operands {
		for _, part := range operand.parts(level) {
			switch part = assume(part, facts...); {
			case part.is(neutral):
			case part.isTrue() || part.isFalse():
				return part
			case level == disjunction:
				kept, facts = append(kept, part.parts(level)...), append(facts, not(part))
			default:
				kept, facts = append(kept, part.parts(level)...), append(facts, part)
			}
		}
	}
	for i, operand := range kept {
		if operand.operands == nil {
			continue
		}
		later := kept[i+1:]
		if level == disjunction {
			later = each(later, not)
		}
		if simpler := assume(operand, later...); !simpler.is(operand) {
			return junction(level, slices.Replace(kept, i, i+1, simpler))
		}
	}
	// Neighbours that start alike share that start: (a && b) || (a && c) is a && (b || c).
	inner := conjunction + disjunction - level
	for i := 1; i < len(kept); i++ {
		if first, second := kept[i-1].parts(inner), kept[i].parts(inner); first[0].is(second[0]) {
			rest := junction(level, []expr{junction(inner, first[1:]), junction(inner, second[1:])})
			return junction(level, slices.Replace(kept, i-1, i+1, junction(inner, []expr{first[0], rest})))
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	// A && within a || gets brackets too, for the reader.
	return expr{text: strings.Join(each(kept, func(e expr) string { return e.within(relation) }), operator), precedence: level, operands: kept}
}

func (e expr) parts(level precedence) []expr {
	if e.precedence == level {
		return e.operands
	}
	return []expr{e}
}

// assume simplifies a condition for a place where some facts hold.
func assume(e expr, facts ...expr) expr {
	for _, fact := range facts {
		for _, part := range fact.parts(conjunction) {
			if !part.isTrue() && !part.isFalse() {
				e = replace(e, part, not(part))
			}
		}
	}
	return e
}

func replace(e, holds, fails expr) expr {
	if e.is(holds) || e.is(fails) {
		return truth(e.is(holds))
	}
	operands := each(e.operands, func(operand expr) expr { return replace(operand, holds, fails) })
	if slices.EqualFunc(operands, e.operands, expr.is) {
		return e
	}
	return junction(e.precedence, operands)
}

// choose is a ternary of two conditions.
func choose(when, then, otherwise expr) expr {
	if then.is(otherwise) {
		return then
	}
	then, otherwise = assume(then, when), assume(otherwise, not(when))
	switch {
	case when.isTrue() || when.isFalse():
		return ternary(when, then, otherwise)
	case then.isTrue():
		return or(when, otherwise)
	case then.isFalse():
		return and(not(when), otherwise)
	case otherwise.isTrue():
		return or(not(when), then)
	case otherwise.isFalse():
		return and(when, then)
	}
	e := ternary(when, then, otherwise)
	e.opposite = new(ternary(when, not(then), not(otherwise)))
	return e
}

// exists is CEL's macro of that name.
func exists(list expr, variables []string, body expr) expr {
	switch {
	case body.isFalse() || list.is(listOf()):
		return never
	case body.isTrue():
		return relate(call("size", list), "!=", atom("0"))
	}
	names := each(variables, atom)
	e := list.call("exists", slices.Concat(names, []expr{body})...)
	e.opposite = new(list.call("all", slices.Concat(names, []expr{not(body)})...))
	return e
}

package migrate

import "regexp"

// operator compares the key of a condition with its value. Each has one type, and the key is not null.
type operator func(t *translator, key, wanted value) expr

var conditionOperators = map[string]operator{
	"equal": (*translator).equals, "equals": (*translator).equals, "notequal": notEquals, "notequals": notEquals,

	"anyin": setOperator{}.test, "allin": setOperator{all: true}.test,
	"anynotin": setOperator{negated: true}.test, "allnotin": setOperator{all: true, negated: true}.test,
	"in": setOperator{all: true, old: true}.test, "notin": setOperator{negated: true, old: true}.test,

	"greaterthan": ordering(">"), "greaterthanorequals": ordering(">="), "lessthan": ordering("<"), "lessthanorequals": ordering("<="),

	"durationgreaterthan": durationOrdering(">"), "durationgreaterthanorequals": durationOrdering(">="),
	"durationlessthan": durationOrdering("<"), "durationlessthanorequals": durationOrdering("<="),
}

func notEquals(t *translator, key, wanted value) expr { return not(t.equals(key, wanted)) }

func (t *translator) equals(key, wanted value) expr {
	switch {
	case areAmounts(key, wanted):
		return t.compareQuantities(key, "==", wanted)
	case key.types == numberType && wanted.types == stringType:
		return firstCase(when(t.isNumber(wanted), func() expr { return t.compareNumbers(key, "==", t.asNumber(wanted)) }))
	case key.types != stringType:
		return t.equal(key, wanted)
	case wanted.types != stringType:
		return firstCase(when(t.areDurations(key, wanted), func() expr { return t.compareDurations(key, "==", wanted) }))
	case isName(key, wanted) || isName(wanted, key):
		return t.wildcard(key, wanted)
	}
	isQuantity := t.isQuantity(key)
	if pattern, isKnown := wanted.text(); isKnown && !wanted.quantity && !mayMatchQuantity.MatchString(pattern) {
		isQuantity = never
	}
	return firstCase(
		when(t.areDurations(key, wanted), func() expr { return t.compareDurations(key, "==", wanted) }),
		when(isQuantity, func() expr {
			return firstCase(when(t.isQuantity(wanted), func() expr { return t.compareQuantities(key, "==", wanted) }))
		}),
		when(always, func() expr { return t.wildcard(key, wanted) }))
}

// areAmounts reports whether two values are sure to be compared as quantities.
func areAmounts(a, b value) bool { return a.quantity && b.quantity && (!a.isConstant || !b.isConstant) }

// mayMatchQuantity is a pattern with a wildcard, whose other characters a quantity can have.
var mayMatchQuantity = regexp.MustCompile(`^[-+.\deEinumkKMGTP]*([*?][-+.\deEinumkKMGTP]*)+$`)

// isName reports whether a comparison is between a name and another computed string. That is taken as one of text.
func isName(a, b value) bool { return a.identifier && !a.isConstant && !b.isConstant }

// areDurations holds when one value is a duration other than 0, and the other is one too or is a number.
func (t *translator) areDurations(a, b value) expr {
	is := func(v value) expr { return and(t.isDuration(v), not(t.equal(v, constant("0")))) }
	switch {
	case a.types == numberType:
		return is(b)
	case b.types == numberType:
		return is(a)
	}
	return and(is(a), is(b))
}

func ordering(relation string) operator {
	return func(t *translator, key, wanted value) expr {
		if !key.types.has(numberOrText) || !wanted.types.has(numberOrText) {
			return never
		}
		if areAmounts(key, wanted) {
			return t.compareQuantities(key, relation, wanted)
		}
		return firstCase(
			when(t.areDurations(key, wanted), func() expr { return t.compareDurations(key, relation, wanted) }),
			when(and(t.isQuantity(key), t.isQuantity(wanted)), func() expr { return t.compareQuantities(key, relation, wanted) }),
			when(and(t.isNumber(key), t.areDurations(constant(1.0), wanted)), func() expr { return t.compareDurations(t.asNumber(key), relation, wanted) }),
			when(and(t.isNumber(key), t.isNumber(wanted)), func() expr { return t.compareNumbers(t.asNumber(key), relation, t.asNumber(wanted)) }),
			when(and(t.isVersion(key), t.isVersion(wanted)), func() expr { return t.compareVersions(key, relation, wanted) }))
	}
}

func durationOrdering(relation string) operator {
	return func(t *translator, key, wanted value) expr {
		is := func(v value) expr { return or(truth(v.types == numberType), t.matches(v, durationPattern)) }
		return firstCase(when(and(is(key), is(wanted)), func() expr { return t.compareDurations(key, relation, wanted) }))
	}
}

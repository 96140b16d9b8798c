package migrate

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// setOperator is one of AnyIn, AllIn, AnyNotIn and AllNotIn, or else the old In or NotIn.
// Each is false, even when it is negated, for a value that it cannot read as a set.
type setOperator struct{ all, negated, old bool }

func (o setOperator) test(t *translator, key, wanted value) expr {
	isList := key.types == listType
	if key.types == mapType || wanted.types.has(mapType|nullType) || wanted.types.has(boolType|numberType) && (!isList || o.all || o.old) {
		return never
	}
	if text, isKnown := wanted.text(); isKnown && rangePattern.MatchString(text) && !o.old {
		isItself := and(truth(!isList), t.equal(key, wanted))
		return choose(isItself, truth(!o.negated), o.inRange(t, key, text))
	}
	set, isSet := wanted, always
	switch {
	case wanted.types == stringType:
		set, isSet = t.itemsInText(wanted, o.old)
	case wanted.types != listType:
		set = listValue([]value{wanted})
	case isList && strings.Contains(set.code.text, ".map("):
		// It would be built again for each item of the key.
		set = t.nameValue(singular(set.item().name)+"Set", set)
	}
	var result expr
	switch {
	case !isList && wanted.types == stringType:
		text := t.printed(key)
		isIn := or(t.wildcard(text, wanted), and(isSet, t.includes(set, text)))
		if o.negated {
			return and(isSet, not(isIn))
		}
		return isIn
	case o.old && isList:
		result = and(isSet, t.allHaveType(set, stringType), o.over(t, key, func(item value) expr { return t.includes(set, item) }))
	default:
		result = and(isSet, o.over(t, key, func(item value) expr { return t.isAmong(item, set) }))
	}
	if !isList || wanted.types != stringType || isSet.isTrue() && !wanted.isConstant || t.same(set, listValue([]value{wanted})) && isSet.isTrue() {
		return result
	}
	// A list of just that string is in it whatever the string is. For NotIn too, the answer is then true.
	isItself := and(t.compareNumbers(t.length([]value{key}), "==", constant(1.0)), t.exists(key, func(item value) expr { return t.equal(t.printed(item), wanted) }))
	return choose(isItself, truth(!o.negated || o.old), result)
}

// over asks about a key, or about each of its items.
func (o setOperator) over(t *translator, key value, isIn func(item value) expr) expr {
	test := func(item value) expr { return choose(isIn(item), truth(!o.negated), truth(o.negated)) }
	switch {
	case key.types != listType:
		return test(key)
	case o.all:
		return t.all(key, test)
	}
	return t.exists(key, test)
}

func (o setOperator) inRange(t *translator, key value, bounds string) expr {
	if key.types == listType && o.negated && !o.all {
		bounds, o.negated = strings.Replace(bounds, "-", "!-", 1), false
	}
	return o.over(t, key, func(item value) expr {
		if item.types != numberType {
			item = t.printed(item)
		}
		return t.test(item, func(item value) expr { return t.matchesPatternText(item, bounds) })
	})
}

// printed gives a value as the text that the set operators compare.
func (t *translator) printed(v value) value {
	switch {
	case v.types == stringType && v.present.isTrue():
		return v
	case v.isConstant && (v.present.isTrue() || v.present.isFalse()):
		return constant(fmt.Sprint(v.constant))
	case v.choice != nil || !v.present.isTrue():
		return t.convert(v, t.printed)
	}
	// For a list or a map this is an error. Kyverno would compare Go's way of printing it.
	return computed(shape{types: stringType, plain: !v.types.has(stringType)}, call("string", t.code(v)))
}

// isAmong reports whether a set has an item. Kyverno takes either side for a pattern with wildcards.
func (t *translator) isAmong(item, set value) expr {
	if !set.isConstant {
		texts := t.project(set, func(other value) (expr, value) { return always, t.printed(other) })
		return t.test(t.printed(item), func(text value) expr {
			isPattern := t.exists(texts, func(other value) expr { return t.computedWildcard(t.code(text), other) })
			if known, isKnown := text.text(); isKnown && hasWildcard(known) {
				return or(t.exists(texts, func(other value) expr { return t.matchesAny(other, known) }), isPattern)
			}
			return or(t.includes(texts, text), isPattern, t.matchesOneOf(texts, text))
		})
	}
	patterns := each(set.items, func(v value) string { return fmt.Sprint(v.constant) })
	if item.types == numberType && item.choice == nil && !item.isConstant && !item.double && !slices.ContainsFunc(patterns, hasWildcard) {
		return isOneOf(item.code, each(slices.DeleteFunc(patterns, func(p string) bool { return !wholeNumber.MatchString(p) }), wholeNumberCode))
	}
	return t.test(t.printed(item), func(text value) expr {
		if known, isKnown := text.text(); isKnown {
			return truth(slices.ContainsFunc(patterns, func(p string) bool { return matchesWildcard(p, known) || matchesWildcard(known, p) }))
		}
		return or(t.matchesAny(text, patterns...), t.matchesOneOf(constant(each(patterns, func(p string) any { return p })), text))
	})
}

// wholeNumber is how Go prints a float64 that has no fraction.
var wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d*|-?\d(\.\d+)?e\+\d+)$`)

func wholeNumberCode(text string) expr {
	number, _ := strconv.ParseFloat(text, 64)
	return constant(number).code
}

// jsonStrings is a JSON list of strings that have no escapes.
var jsonStrings = regexp.MustCompile(`^\s*\[\s*("[^"\\]*"\s*(,\s*"[^"\\]*"\s*)*)?\]\s*$`)

// jsonScalar is a string that Kyverno reads as JSON, finds to be no list, and so takes for no set.
var jsonScalar = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$`)

// itemsInText reads a string as a JSON list of strings. Unless it must be one, another string is a set of itself.
func (t *translator) itemsInText(v value, mustBeJSON bool) (set value, isSet expr) {
	if text, isKnown := v.text(); isKnown {
		var items []string
		if json.Unmarshal([]byte(text), &items) == nil {
			return constant(each(items, func(item string) any { return item })), always
		}
		return listValue([]value{v}), truth(!mustBeJSON && !json.Valid([]byte(text)))
	}
	isOther := and(truth(!v.identifier), t.matches(v, jsonScalar))
	if v.plain {
		return listValue([]value{v}), and(truth(!mustBeJSON), not(isOther))
	}
	t.differs("a computed string that is used as a set is read as a JSON list of strings, or else as one value, but never as a range")
	isJSON, quoted := t.matches(v, jsonStrings), atom("quoted")
	items := v.code.call("findAll", quote(`"[^"]*"`)).call("map", quoted, quoted.call("replace", quote(`"`), quote("")))
	return computed(listShape(textShape), t.named("listed_"+v.name, ternary(isJSON, items, listOf(v.code)))), or(and(truth(!mustBeJSON), not(isOther)), isJSON)
}

package migrate

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

const rangeBound = `([-+]?\d+(?:\.\d+)?[A-Za-z]*)`

var (
	rangePattern    = regexp.MustCompile(`^` + rangeBound + `-` + rangeBound + `$`)
	outsidePattern  = regexp.MustCompile(`^` + rangeBound + `!-` + rangeBound + `$`)
	operatorPattern = regexp.MustCompile(`(?s)^(>=|<=|>|<|!)(.*)$`)
)

// scalarPattern holds a value, or each item of a list, to a string, a number, a boolean or null.
func (t *translator) scalarPattern(v value, pattern any) expr {
	switch {
	case !v.types.has(listType):
		return t.singlePattern(v, pattern)
	case v.types == listType || v.choice != nil:
		return t.test(v, func(v value) expr {
			if v.types != listType {
				return t.singlePattern(v, pattern)
			}
			return t.all(v, func(item value) expr { return t.singlePattern(item, pattern) })
		})
	}
	items := computed(listShape(shape{types: anyType, name: "values"}), ternary(hasType(v.code, listType), v.code, listOf(v.code)))
	return choose(v.present, t.all(items, func(item value) expr { return t.singlePattern(item, pattern) }), t.singlePattern(null, pattern))
}

func (t *translator) singlePattern(v value, pattern any) expr {
	text, isText := pattern.(string)
	wanted, isVariable := t.wholeHole(text)
	if !isVariable {
		wanted = constant(pattern)
	}
	if isText && !isVariable && v.types == anyType && v.choice == nil {
		// A string pattern reads every scalar as text, so one test serves them all.
		return choose(v.present, t.matchesPatternText(computed(textShape, call("string", v.code)), text), t.matchesPatternText(null, text))
	}
	return t.test(wanted, func(wanted value) expr {
		if known, isKnown := wanted.text(); isKnown {
			return t.test(v, func(v value) expr { return t.matchesPatternText(v, known) })
		}
		if wanted.types == boolType {
			return t.equal(v, wanted)
		}
		return t.test(v, func(v value) expr {
			switch wanted.types {
			case stringType:
				return t.matchesPatternText(v, text)
			case numberType:
				return firstCase(when(t.isNumber(v), func() expr { return t.compareNumbers(t.asNumber(v), "==", wanted) }))
			case nullType:
				return and(truth(!v.types.has(listType|mapType)), t.equal(v, v.empty()))
			}
			return t.unsupported("a variable that gives a part of a pattern").code
		})
	})
}

// matchesPatternText holds a value of one type to a marked string: alternatives between |, each with conditions between &.
func (t *translator) matchesPatternText(v value, pattern string) expr {
	if v.types == boolType && !v.isConstant {
		return choose(v.code, t.matchesPatternText(constant(true), pattern), t.matchesPatternText(constant(false), pattern))
	}
	var words []string
	var alternatives []expr
	for alternative := range strings.SplitSeq(pattern, "|") {
		alternative = strings.Trim(alternative, " ")
		if v.types == stringType && isWord(alternative) {
			words = append(words, alternative)
			continue
		}
		alternatives = append(alternatives, and(each(strings.Split(alternative, "&"), func(condition string) expr {
			return t.meetsCondition(v, strings.Trim(condition, " "))
		})...))
	}
	if words != nil {
		return or(t.matchesAny(v, words...), or(alternatives...))
	}
	return or(alternatives...)
}

// isWord reports whether a pattern can only be compared as text.
func isWord(pattern string) bool {
	return !strings.ContainsAny(pattern, "&\ue000") && !operatorPattern.MatchString(pattern) && !rangePattern.MatchString(pattern) &&
		!outsidePattern.MatchString(pattern) && !constant(pattern).quantity && !durationPattern.MatchString(pattern)
}

func (t *translator) meetsCondition(v value, condition string) expr {
	if bounds := outsidePattern.FindStringSubmatch(condition); bounds != nil {
		return or(t.compareWithText(v, "<", bounds[1]), t.compareWithText(v, ">", bounds[2]))
	}
	if bounds := rangePattern.FindStringSubmatch(condition); bounds != nil {
		return and(t.compareWithText(v, ">=", bounds[1]), t.compareWithText(v, "<=", bounds[2]))
	}
	if parts := operatorPattern.FindStringSubmatch(condition); parts != nil && len(condition) > 1 {
		return t.compareWithText(v, cmp.Or(map[string]string{"!": "!="}[parts[1]], parts[1]), strings.TrimSpace(parts[2]))
	}
	return t.compareWithText(v, "==", condition)
}

// compareWithText compares as durations, or else as quantities, or else as text with wildcards. A null is 0, but matches no text.
func (t *translator) compareWithText(v value, operator, marked string) expr {
	operand := t.interpolate(marked)
	for _, hole := range markerPattern.FindAllString(marked, -1) {
		if !t.interpolate(hole).plain {
			return t.unsupported("a variable in a pattern whose value may hold operators or wildcards").code
		}
	}
	if v.types.has(listType | mapType) {
		return never
	}
	if number, isKnown := operand.text(); isKnown && operand.quantity && v.types == numberType {
		quantity := resource.MustParse(number)
		return t.compareNumbers(v, operator, constant(quantity.AsApproximateFloat64()))
	}
	text := constant("0")
	if v.types != nullType {
		text = t.asText(v)
	}
	return t.test(text, func(text value) expr {
		isAmount := truth(v.types != boolType && !isName(text, operand) && !isName(operand, text) || operator != "==" && operator != "!=")
		return firstCase(
			when(and(isAmount, t.isDuration(operand), t.isDuration(text)), func() expr { return t.compareDurations(text, operator, operand) }),
			when(and(isAmount, t.isQuantity(operand), t.isQuantity(text)), func() expr { return t.compareQuantities(text, operator, operand) }),
			when(truth(v.types != nullType && operator == "=="), func() expr { return t.markedWildcard(text, marked) }),
			when(truth(v.types != nullType && operator == "!="), func() expr { return not(t.markedWildcard(text, marked)) }))
	})
}

func (t *translator) markedWildcard(text value, marked string) expr {
	if prefix, isPrefix := strings.CutSuffix(marked, "*"); isPrefix && !hasWildcard(prefix) && markerPattern.MatchString(prefix) {
		return t.code(text).call("startsWith", t.code(t.interpolate(prefix)))
	}
	return t.wildcard(text, t.interpolate(marked))
}

package migrate

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Kyverno reads a string as a duration, a quantity, a number or a version, whichever it parses as.
// Each test and comparison here gives true or false when its operands are constants.

const (
	durationSyntax = `^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h))+)$`
	numberSyntax   = `^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`
)

var (
	doubleShape     = shape{types: numberType, double: true}
	durationPattern = regexp.MustCompile(durationSyntax)
	numberPattern   = regexp.MustCompile(numberSyntax)
)

func (t *translator) matches(v value, pattern *regexp.Regexp) expr {
	if text, isKnown := v.text(); isKnown {
		return truth(pattern.MatchString(text))
	}
	return and(truth(v.types == stringType), t.code(v).call("matches", quote(pattern.String())))
}

func (t *translator) isDuration(v value) expr {
	// Of the quantities only 0 and those that end in m parse as durations, and they compare the same either way.
	if v.quantity && !v.isConstant {
		return never
	}
	return t.matches(v, durationPattern)
}

func (t *translator) isQuantity(v value) expr {
	if v.quantity || v.isConstant || v.types != stringType {
		return truth(v.quantity)
	}
	return call("isQuantity", v.code)
}

func (t *translator) isNumber(v value) expr {
	if v.types == numberType {
		return always
	}
	return t.matches(v, numberPattern)
}

func (t *translator) isVersion(v value) expr {
	if text, isKnown := v.text(); isKnown {
		_, err := semver.Parse(text)
		return truth(err == nil)
	}
	return and(truth(v.types == stringType && !v.quantity), call("isSemver", v.code))
}

func holds(order int, operator string) expr {
	return truth(map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[operator])
}

// asNumber reads a string that is a number.
func (t *translator) asNumber(v value) value {
	if text, isKnown := v.text(); isKnown {
		number, _ := strconv.ParseFloat(text, 64)
		return constant(number)
	}
	if v.types == numberType {
		return v
	}
	return computed(doubleShape, call("double", t.code(v)))
}

func (t *translator) double(v value) expr {
	switch code := t.code(v); {
	case v.double && v.choice == nil:
		return code
	case v.isConstant && v.types == numberType:
		return expr{text: code.text + ".0", precedence: unary}
	default:
		return call("double", code)
	}
}

// whole gives a number as CEL's int.
func (t *translator) whole(v value) expr {
	if v.isConstant && !v.double {
		return v.code
	}
	return call("int", t.code(v))
}

func (t *translator) compareNumbers(a value, operator string, b value) expr {
	x, isKnown := a.constant.(float64)
	y, isKnownToo := b.constant.(float64)
	switch {
	case a.isConstant && b.isConstant && isKnown && isKnownToo:
		return holds(cmp.Compare(x, y), operator)
	case a.counted != nil && b.isConstant && !holds(cmp.Compare(0, y), operator).is(holds(cmp.Compare(1, y), operator)) && (y == 0 || operator == ">=" || operator == "<"):
		// It asks only whether the list is empty.
		return choose(t.truthy(*a.counted), holds(cmp.Compare(1, y), operator), holds(cmp.Compare(0, y), operator))
	case a.double || b.double:
		return relate(t.double(a), operator, t.double(b))
	}
	return relate(t.code(a), operator, t.code(b))
}

// compareDurations takes a number for so many seconds.
func (t *translator) compareDurations(a value, operator string, b value) expr {
	known := func(v value) time.Duration {
		seconds, _ := v.constant.(float64)
		text, _ := v.text()
		duration, _ := time.ParseDuration(text)
		return duration + time.Duration(seconds)*time.Second
	}
	code := func(v value) expr {
		switch {
		case v.types == stringType:
			return call("duration", t.code(v))
		case v.isConstant:
			return call("duration", quote(known(v).String()))
		}
		return call("duration", sum(call("string", t.whole(v)), quote("s")))
	}
	if a.isConstant && b.isConstant {
		return holds(cmp.Compare(known(a), known(b)), operator)
	}
	return relate(code(a), operator, code(b))
}

func (t *translator) quantityCode(v value) expr {
	if !v.amount.isTrue() {
		return v.amount
	}
	return call("quantity", t.code(v))
}

func (t *translator) compareQuantities(a value, operator string, b value) expr {
	if a.isConstant && b.isConstant && a.quantity && b.quantity {
		x, y := resource.MustParse(a.constant.(string)), resource.MustParse(b.constant.(string))
		return holds(x.Cmp(y), operator)
	}
	return relate(t.quantityCode(a).call("compareTo", t.quantityCode(b)), operator, atom("0"))
}

func (t *translator) compareVersions(a value, operator string, b value) expr {
	return relate(call("semver", t.code(a)).call("compareTo", call("semver", t.code(b))), operator, atom("0"))
}

// firstCase gives the result of the first case whose condition holds. A result is translated only if its case can occur.
func firstCase(cases ...func() (when expr, result func() expr)) expr {
	if len(cases) == 0 {
		return never
	}
	when, result := cases[0]()
	switch {
	case when.isFalse():
		return firstCase(cases[1:]...)
	case when.isTrue():
		return result()
	}
	return choose(when, result(), firstCase(cases[1:]...))
}

// when is a case of firstCase.
func when(condition expr, result func() expr) func() (expr, func() expr) {
	return func() (expr, func() expr) { return condition, result }
}

func (t *translator) toNumber(args []value) value {
	return t.convert(args[0], func(v value) value {
		if isNumber := t.isNumber(v); !isNumber.isFalse() {
			return t.asNumber(v).onlyIf(isNumber)
		}
		return null
	})
}

// arithmetic takes two numbers, or two quantities.
func arithmetic(operator string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		a, b := args[0], args[1]
		var v value
		switch areQuantities := a.types == stringType && b.types == stringType && a.quantity && b.quantity; {
		case a.types == numberType && b.types == numberType:
			v = computed(doubleShape, compute(t.double(a), operator, t.double(b)))
			if operator == "/" {
				v.valid = t.test(b, func(b value) expr { return t.compareNumbers(b, "!=", constant(0.0)) })
			}
		case areQuantities && operator == "/":
			divisor := t.quantityCode(b).call("asApproximateFloat")
			v = computed(doubleShape, compute(t.quantityCode(a).call("asApproximateFloat"), operator, divisor))
			v.valid = relate(divisor, "!=", atom("0.0"))
		case areQuantities && operator != "*":
			v = value{shape: a.shape, amount: t.quantityCode(a).call(map[string]string{"+": "add", "-": "sub"}[operator], t.quantityCode(b))}
		default:
			return t.unsupported("arithmetic on anything but two numbers or two quantities")
		}
		return v
	}
}

func (t *translator) total(args []value) value {
	if args[0].item().types != numberType {
		return t.unsupported("sum() of anything but numbers")
	}
	doubles := t.project(args[0], func(item value) (expr, value) { return always, computed(doubleShape, t.double(item)) })
	v := computed(doubleShape, t.code(doubles).call("sum"))
	v.valid = t.truthy(args[0])
	return v
}

var versionBound = regexp.MustCompile(`^(<=|>=|<|>|==?|!=?|)(\d.*)$`)

// semverCompare takes what is no version for 0.0.0, as Kyverno does.
func (t *translator) semverCompare(args []value) value {
	written, _ := args[1].text()
	version := computed(textShape, ternary(t.isVersion(args[0]), t.code(args[0]), quote("0.0.0")))
	var alternatives []expr
	for alternative := range strings.SplitSeq(regexp.MustCompile(`([<>=!]) +`).ReplaceAllString(written, "$1"), "||") {
		bounds := always
		for _, bound := range strings.Fields(alternative) {
			parts := versionBound.FindStringSubmatch(bound)
			if parts == nil || t.isVersion(constant(parts[2])).isFalse() {
				written = ""
				break
			}
			operator := cmp.Or(map[string]string{"": "==", "=": "==", "!": "!="}[parts[1]], parts[1])
			bounds = and(bounds, t.compareVersions(version, operator, constant(parts[2])))
		}
		alternatives = append(alternatives, bounds)
	}
	if written == "" {
		return t.unsupported("semver_compare() with a range that is computed or has wildcards")
	}
	return boolean(or(alternatives...))
}

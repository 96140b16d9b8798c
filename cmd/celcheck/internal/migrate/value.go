package migrate

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// value is how to get, in CEL, what a variable or a query of Kyverno's gives.
// JMESPath has null where CEL has an error, so the conditions under which there is a value are kept apart from the value.
type value struct {
	shape
	// valid holds unless Kyverno's query ends in an error, and found unless it reads a key that is not there.
	// present holds unless the result is null. Each may be evaluated only where the one before it holds.
	valid, found, present expr

	// code gives the value where it is present. It is not set for a constant, a choice, or a list that has items or loops.
	code expr
	// optional gives it as a CEL optional, if it is a path that may be missing.
	optional string
	// total is set when the value reads as empty where it is not present.
	total bool

	isConstant bool
	constant   any
	// options are all the constants that the value can be.
	options []string
	items   []value
	loops   []loop
	// gaps holds when Kyverno's list would also have nulls, which the loops leave out.
	gaps   expr
	fields map[string]value
	// entries are the keys and values of a map that exists only in Kyverno, as a list of pairs.
	entries *value
	choice  *choice
	// counted is the list whose length this is.
	counted *value
	// amount gives the result of arithmetic on quantities, as CEL's Quantity.
	amount expr
}

// choice is a value that is one of two others. Each is handled on its own, since they may differ in type.
type choice struct {
	when            expr
	then, otherwise value
	// whole is set for JMESPath's ||. It is the left side, which is then wherever it is not empty.
	whole *value
}

var (
	null    = value{shape: shape{types: nullType}, present: never, isConstant: true}
	invalid = value{shape: shape{types: nullType}, present: never, isConstant: true, valid: never}
)

func computed(s shape, code expr) value { return value{shape: s, code: code} }

func boolean(condition expr) value {
	if condition.isTrue() || condition.isFalse() {
		return constant(condition.isTrue())
	}
	return computed(shape{types: boolType}, condition)
}

// constant takes unstructured JSON. As in JMESPath, every number becomes a float64.
func constant(content any) value {
	v := value{isConstant: true, constant: content}
	switch content := content.(type) {
	case nil:
		return null
	case bool:
		v.types, v.code = boolType, truth(content)
	case int64:
		return constant(float64(content))
	case float64:
		v.types, v.double = numberType, content != math.Trunc(content) || math.Abs(content) >= math.MaxInt64
		v.code = expr{text: strconv.FormatFloat(content, 'f', -1, 64), precedence: unary}
		if v.double {
			v.code.text = strconv.FormatFloat(content, 'g', -1, 64)
		}
	case string:
		_, err := resource.ParseQuantity(content)
		v.types, v.code, v.nonEmpty = stringType, quote(content), content != ""
		v.quantity, v.plain = err == nil, !strings.ContainsAny(content, `*?|&!<>["`)
	case []any:
		return listValue(each(content, constant))
	case map[string]any:
		fields := map[string]value{}
		for key, field := range content {
			fields[key] = constant(field)
		}
		return record(fields)
	}
	return v
}

func listValue(items []value) value {
	var element shape
	v, content := value{items: append([]value{}, items...), isConstant: true}, []any{}
	for _, item := range items {
		element, content = element.union(item.shape), append(content, item.constant)
		if !item.present.isTrue() {
			element.types |= nullType
		}
		v.isConstant, v.valid = v.isConstant && item.isConstant, and(v.valid, item.valid)
	}
	v.shape, v.constant = listShape(element), content
	v.nonEmpty = len(items) > 0
	return v
}

func record(fields map[string]value) value {
	v, content := value{shape: shape{types: mapType, nonEmpty: len(fields) > 0}, fields: fields, isConstant: true}, map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		content[key] = fields[key].constant
		v.isConstant, v.valid = v.isConstant && fields[key].isConstant, and(v.valid, fields[key].valid)
	}
	if len(fields) == 0 {
		v.element = &shape{}
	}
	v.constant = content
	return v
}

// text gives a constant string.
func (v value) text() (string, bool) {
	text, isText := v.constant.(string)
	return text, isText && v.isConstant
}

// bare is the value for a place where it is known to be there.
func (v value) bare() value {
	if v.present.isFalse() {
		return null
	}
	v.valid, v.found, v.present, v.optional, v.total = always, always, always, "", false
	return v
}

// settled is the value for a place where it is known that no key was missing and nothing failed.
func (v value) settled() value {
	if assume(v.present, v.valid, v.found).isTrue() {
		return v.bare()
	}
	v.valid, v.found = always, always
	return v
}

// onlyIf is the value where a condition holds, and otherwise null.
func (v value) onlyIf(condition expr) value {
	if present := and(condition, v.present); !present.is(v.present) {
		v.present, v.optional, v.total = present, "", false
	}
	return v
}

var emptyValues = map[jsonTypes]any{boolType: false, numberType: 0.0, stringType: "", listType: []any{}, mapType: map[string]any{}}

// empty is the empty value of the same type, or null where that is not known.
func (v value) empty() value { return constant(emptyValues[v.types]) }

// orEmpty gives the empty value of its type in place of null. The value must have one type.
func (t *translator) orEmpty(v value) value {
	filled := v.bare()
	filled.nonEmpty, filled.quantity = false, false
	switch {
	case v.present.isTrue() || v.total:
	case v.present.isFalse():
		return v.empty()
	case v.optional != "":
		filled.code = atom(v.optional).call("orValue", t.code(v.empty()))
	case v.loops != nil:
		filled.loops = each(v.loops, func(l loop) loop {
			if l.only != nil {
				l.when = and(v.present, l.when)
			} else {
				l.list = ternary(v.present, l.list, listOf())
			}
			if l.owner != nil {
				l.owner = new(l.owner.onlyIf(v.present))
			}
			return l
		})
	default:
		return t.either(v.present, v.bare(), v.empty())
	}
	return filled
}

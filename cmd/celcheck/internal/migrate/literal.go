package migrate

import (
	"maps"
	"slices"
	"strings"
)

// code writes a value out as one expression, for a place where it is present.
func (t *translator) code(v value) expr {
	// A function that names its argument twice doubles its length, so nested ones can grow without bound.
	if len(v.code.text) > maxExpression {
		t.steps += maxSteps
	}
	switch {
	case v.present.isFalse() || !t.step():
		return atom("null")
	case v.choice != nil:
		then, otherwise := t.code(v.choice.then), t.code(v.choice.otherwise)
		isEmpty := func(side value) bool {
			return side.isConstant && !side.nonEmpty && side.types == v.types && v.types != numberType
		}
		if v.types != stringType && v.types != boolType && (v.types != numberType || v.double) && !isEmpty(v.choice.then) && !isEmpty(v.choice.otherwise) {
			then = call("dyn", then)
		}
		return ternary(v.choice.when, then, otherwise)
	case v.loops != nil:
		return sum(each(v.loops, func(l loop) expr { return t.listCode(l, len(v.loops) > 1) })...)
	case v.items != nil:
		return listOf(t.uniform(v.items)...)
	case !v.amount.isTrue() && v.code.isTrue():
		return t.unsupported("a computed quantity as text").code
	case v.entries != nil:
		return t.unsupported("the whole of " + v.name).code
	case v.fields != nil && v.code.isTrue():
		keys := slices.Sorted(maps.Keys(v.fields))
		return t.mapCode(each(keys, quote), each(keys, func(key string) value { return v.fields[key] }))
	}
	return v.code
}

// codeOrNull is code for a place where the value may be null.
func (t *translator) codeOrNull(v value) expr {
	if v.present.isTrue() || v.present.isFalse() {
		return t.code(v)
	}
	return ternary(v.present, call("dyn", t.code(v.bare())), atom("null"))
}

func (t *translator) listCode(l loop, isJoined bool) expr {
	list := t.loopCode(l, func(result value) expr {
		if l.flat {
			return t.code(t.orEmpty(result))
		}
		return t.codeOrNull(result)
	})
	// A loop over a map that keeps its keys as they are must still give a list.
	if list.is(l.list) && l.owner != nil {
		list = list.call("map", atom("key"), atom("key"))
	}
	if l.flat {
		list = list.call("flatten")
	}
	if isJoined {
		list = call("dyn", list)
	}
	return list
}

func (t *translator) mapCode(keys []expr, values []value) expr {
	var entries []string
	for i, entry := range t.uniform(values) {
		entries = append(entries, keys[i].String()+": "+entry.within(disjunction))
	}
	return atom("{" + strings.Join(entries, ", ") + "}")
}

// uniform writes the members of a literal. Kubernetes wants them all of one type, so mixed ones are wrapped in dyn().
func (t *translator) uniform(members []value) []expr {
	isMixed := len(members) > 1 && slices.ContainsFunc(members, func(v value) bool { return staticType(v) == "" || staticType(v) != staticType(members[0]) })
	return each(members, func(v value) expr {
		if isMixed && !t.mixedLiterals {
			return call("dyn", t.codeOrNull(v))
		}
		return t.codeOrNull(v)
	})
}

// staticType names the type that CEL's checker gives a scalar constant. It is empty for any other value.
func staticType(v value) string {
	if !v.isConstant || !v.present.isTrue() {
		return ""
	}
	if v.double {
		return "double"
	}
	return map[jsonTypes]string{boolType: "bool", numberType: "int", stringType: "string"}[v.types]
}

package migrate

import "slices"

// convert applies a function to each form that a value may take at run time, and joins the results.
// The function sees a null, or a value of one type that is there.
func (t *translator) convert(v value, f func(value) value) value {
	result := t.convertPresent(v, f)
	result.valid, result.found = and(v.valid, result.valid), and(v.found, result.found)
	return result
}

func (t *translator) convertPresent(v value, f func(value) value) value {
	switch {
	case v.present.isFalse() || !t.step():
		return f(null)
	case !v.present.isTrue():
		ifNull := f(null)
		// Where null has the same result as the empty value, orValue() takes the place of a guard.
		if (v.optional != "" || v.total) && !v.empty().present.isFalse() && t.same(f(v.empty()), ifNull) {
			return t.convertPresent(t.orEmpty(v), f)
		}
		return t.either(v.present, t.convertPresent(v.bare(), f), ifNull)
	case v.choice != nil:
		c := v.choice
		otherwise := t.convert(c.otherwise, f)
		if c.whole != nil && t.same(f(c.whole.empty()), otherwise) {
			return t.convertPresent(t.orEmpty(*c.whole), f)
		}
		return t.either(c.when, t.convert(c.then, f), otherwise)
	case v.options != nil:
		return t.convertOptions(v, f)
	case v.types&(v.types-1) != 0:
		return t.convertTypes(v, f)
	}
	return f(v)
}

// test is convert for a condition.
func (t *translator) test(v value, f func(value) expr) expr {
	return t.convert(v, func(v value) value { return boolean(f(v)) }).code
}

func (t *translator) convertOptions(v value, f func(value) value) value {
	options := v.options
	v.options = nil
	var holding []string
	for _, option := range options {
		result := f(constant(option))
		if !result.isConstant || result.types != boolType || !result.valid.isTrue() {
			return f(v)
		}
		if result.code.isTrue() {
			holding = append(holding, option)
		}
	}
	if len(holding) == len(options) {
		return constant(true)
	}
	return boolean(isOneOf(v.code, each(holding, quote)))
}

func (t *translator) convertTypes(v value, f func(value) value) value {
	type group struct {
		types  jsonTypes
		count  int
		result value
	}
	var groups []group
	for one := mapType; one > 0; one >>= 1 {
		if !v.types.has(one) {
			continue
		}
		narrowed := v
		narrowed.types = one
		if one == nullType {
			narrowed = null
		}
		result := f(narrowed)
		if i := slices.IndexFunc(groups, func(g group) bool { return t.same(g.result, result) }); i >= 0 {
			groups[i].types, groups[i].count = groups[i].types|one, groups[i].count+1
		} else {
			groups = append(groups, group{one, 1, result})
		}
	}
	// The largest group needs no test.
	slices.SortStableFunc(groups, func(a, b group) int { return b.count - a.count })
	result := groups[0].result
	for _, g := range groups[1:] {
		result = t.either(hasType(v.code, g.types), g.result, result)
	}
	return result
}

func hasType(code expr, types jsonTypes) expr {
	var tests []expr
	for i, name := range []string{"bool", "int", "double", "string", "list", "map"} {
		if types.has([]jsonTypes{boolType, numberType, numberType, stringType, listType, mapType}[i]) {
			tests = append(tests, relate(call("type", code), "==", atom(name)))
		}
	}
	if types.has(nullType) {
		tests = append(tests, relate(code, "==", atom("null")))
	}
	return or(tests...)
}

// same reports whether two values are known to be equal.
func (t *translator) same(a, b value) bool {
	isSimple := func(v value) bool {
		return v.isConstant || v.choice == nil && v.loops == nil && v.items == nil && v.fields == nil && v.entries == nil
	}
	return a.types == b.types && a.valid.is(b.valid) && a.found.is(b.found) && a.present.is(b.present) &&
		isSimple(a) && isSimple(b) && a.amount.is(b.amount) && (!a.amount.isTrue() || t.code(a).is(t.code(b)))
}

// either is one value where a condition holds, and another where it does not.
func (t *translator) either(when expr, then, otherwise value) value {
	var v value
	switch {
	case when.isTrue() || t.same(then, otherwise):
		return then
	case when.isFalse():
		return otherwise
	case otherwise.valid.isFalse():
		v = then
	case then.valid.isFalse():
		v = otherwise
	case otherwise.present.isFalse():
		v = then.onlyIf(when)
	case then.present.isFalse():
		v = otherwise.onlyIf(not(when))
	case then.types == boolType && otherwise.types == boolType:
		v = boolean(choose(when, t.code(then.bare()), t.code(otherwise.bare())))
		v.present = choose(when, then.present, otherwise.present)
	default:
		v = value{shape: then.union(otherwise.shape), choice: &choice{when: when, then: then.bare(), otherwise: otherwise.bare()}}
		v.present = choose(when, then.present, otherwise.present)
	}
	v.valid, v.found = choose(when, then.valid, otherwise.valid), choose(when, then.found, otherwise.found)
	return v
}

// narrow is the value where it has one of some types, and otherwise null.
func (t *translator) narrow(v value, types jsonTypes) value {
	if v.types&^types == 0 {
		return v
	}
	return t.convert(v, func(v value) value {
		if v.types.has(types) {
			return v
		}
		return null
	})
}

// demand is the value where it has one of some types, and otherwise an error, as for the argument of a function.
func (t *translator) demand(v value, types jsonTypes) value {
	v = t.narrow(v, types)
	valid := and(v.valid, v.present)
	v = v.bare()
	v.valid = valid
	return v
}

// truthy is JMESPath's test of a value: null, false and what is empty fail it.
func (t *translator) truthy(v value) expr {
	if v.choice == nil && v.hasRequiredField() {
		return v.present
	}
	return t.test(v, func(v value) expr {
		switch {
		case v.types == nullType:
			return never
		case v.types == boolType:
			return v.code
		case v.types == numberType || v.nonEmpty:
			return always
		case v.isConstant:
			return never
		case v.types == stringType:
			return relate(v.code, "!=", quote(""))
		case v.types == listType:
			return t.exists(v, func(value) expr { return always })
		case v.entries != nil:
			return t.truthy(*v.entries)
		}
		return relate(call("size", t.code(v)), "!=", atom("0"))
	})
}

func isOneOf(code expr, options []expr) expr {
	switch len(options) {
	case 0:
		return never
	case 1:
		return relate(code, "==", options[0])
	}
	return relate(code, "in", listOf(options...))
}

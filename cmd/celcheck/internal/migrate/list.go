package migrate

import (
	"slices"
	"strconv"
	"strings"
)

// loop is a part of a list, as a CEL list with a filter and a map that have not been written out yet.
// A test of the items can then go into the loop, and a nested list never has to be flattened.
type loop struct {
	list    expr
	element shape
	// only is set, in place of the list, for one item that is not to be built in CEL. It is there if when holds.
	only *value
	when expr
	// owner is the map whose keys the list is, if it is one.
	owner *value
	// through says whether an item of the list is kept, and what it becomes. nil keeps each as it is.
	through func(item value) (keep expr, result value)
	// flat is set when each result is a list whose items take its place.
	flat bool
}

// visit calls a function with the loop's variable and with what becomes of it.
func (t *translator) visit(l loop, f func(variable string, keep expr, result value) expr) expr {
	variable, release := t.bind(singular(l.element.name))
	defer release()
	keep, result := always, computed(l.element, atom(variable))
	if l.only != nil {
		result = *l.only
	}
	if l.through != nil {
		keep, result = l.through(result)
	}
	return f(variable, and(l.when, keep), result)
}

func singular(name string) string {
	switch {
	case strings.HasSuffix(name, "ontainers"):
		return "container"
	case name == "key":
		return name
	case !fieldName.MatchString(name) || !strings.HasSuffix(name, "s") || len(name) > 16 || len(name) < 4:
		return "item"
	case strings.HasSuffix(name, "ies"):
		return strings.TrimSuffix(name, "ies") + "y"
	case strings.HasSuffix(name, "sses"):
		return strings.TrimSuffix(name, "es")
	}
	return strings.TrimSuffix(name, "s")
}

// loopsOf gives the parts of a list. A null has none.
func (t *translator) loopsOf(v value) []loop {
	switch {
	case v.present.isFalse() || v.isConstant && len(v.items) == 0:
		return nil
	case slices.ContainsFunc(v.items, func(item value) bool { return item.inline }):
		return each(v.items, func(item value) loop { return loop{only: &item, when: v.present} })
	}
	if v = t.orEmpty(v); v.loops != nil {
		return v.loops
	}
	return []loop{{list: t.code(v), element: v.item()}}
}

// exists reports whether an item of a list passes a test.
func (t *translator) exists(v value, test func(item value) expr) expr {
	if v.items != nil && (!v.isConstant || len(v.items) == 1) {
		return and(v.present, or(each(v.items, test)...))
	}
	return or(each(t.loopsOf(v), func(l loop) expr {
		return t.visit(l, func(variable string, keep expr, result value) expr {
			var body expr
			if l.flat {
				body = and(keep, t.exists(result, test))
			} else {
				body = and(keep, test(result))
			}
			if l.only != nil {
				return body
			}
			return exists(l.list, []string{variable}, body)
		})
	})...)
}

func (t *translator) all(v value, test func(item value) expr) expr {
	return not(t.exists(v, func(item value) expr { return not(test(item)) }))
}

// project filters and maps a list. It drops null results, and gives null for what is no list.
func (t *translator) project(v value, f func(item value) (keep expr, result value)) value {
	v = t.narrow(v, listType)
	if v.present.isFalse() {
		return v
	}
	through := func(item value) (expr, value) {
		keep, result := f(item)
		result = t.narrow(result, notNull)
		return and(keep, result.present), result.bare()
	}
	projected := t.fromLoops(each(t.loopsOf(v), func(l loop) loop {
		return l.then(func(result value) (expr, value) {
			if l.flat {
				return always, t.project(result, f)
			}
			return through(result)
		})
	}))
	projected.present, projected.total = v.present, true
	if len(projected.loops) == 1 && v.loops == nil && v.items == nil && v.choice == nil && t.keepsAll(projected.loops[0]) {
		return v
	}
	projected.valid = and(v.valid, t.all(v, func(item value) expr {
		_, result := f(item)
		return result.valid
	}))
	return projected
}

// keepsAll reports whether a loop gives its list as it is.
func (t *translator) keepsAll(l loop) bool {
	return !l.flat && l.only == nil && t.visit(l, func(variable string, keep expr, result value) expr {
		return truth(keep.isTrue() && result.code.text == variable && result.present.isTrue())
	}).isTrue()
}

// then adds a step to a loop.
func (l loop) then(next func(value) (expr, value)) loop {
	first := l.through
	l.through = next
	if first != nil {
		l.through = func(item value) (expr, value) {
			keep, between := first(item)
			keepToo, result := next(between)
			return and(keep, keepToo), result
		}
	}
	return l
}

func (t *translator) fromLoops(loops []loop) value {
	var element shape
	for _, l := range loops {
		t.visit(l, func(_ string, _ expr, result value) expr {
			if l.flat {
				result.shape = result.item()
			}
			element = element.union(result.shape)
			return always
		})
	}
	if len(loops) == 0 {
		return constant([]any{})
	}
	v := value{shape: listShape(element), loops: loops, gaps: never}
	v.inline = v.inline || slices.ContainsFunc(loops, func(l loop) bool { return l.flat })
	return v
}

// flatten puts the items of each list within a list in its place.
func (t *translator) flatten(v value) value {
	v = t.narrow(v, listType)
	if v.present.isFalse() || !v.item().types.has(listType) && !v.item().types.has(nullType) {
		return v
	}
	var loops []loop
	for _, item := range v.items {
		loops = t.concatenate(loops, t.loopsOf(t.asList(item).onlyIf(v.present)))
	}
	if v.items == nil {
		for _, l := range t.loopsOf(v) {
			next := l.then(func(result value) (expr, value) {
				if l.flat {
					return always, t.flatten(result)
				}
				return always, t.asList(result)
			})
			next.flat = true
			loops = append(loops, next)
		}
	}
	flat := t.fromLoops(loops)
	flat.valid, flat.present, flat.total = v.valid, v.present, true
	flat.gaps = t.exists(v, func(item value) expr { return not(t.asList(item).present) })
	if v.items != nil && len(loops) == 1 && loops[0].list.precedence == additive {
		flat.loops[0].list = t.named("all_"+singular(loops[0].element.name)+"s", loops[0].list)
	}
	return flat
}

// concatenate joins plain lists with +, so that one loop serves them all.
func (t *translator) concatenate(loops, more []loop) []loop {
	for _, l := range more {
		if last := len(loops) - 1; last >= 0 && loops[last].isPlain() && l.isPlain() {
			loops[last] = loop{list: sum(loops[last].list, l.list), element: loops[last].element.union(l.element)}
		} else {
			loops = append(loops, l)
		}
	}
	return loops
}

func (l loop) isPlain() bool { return l.through == nil && l.only == nil }

// loopCode writes a loop out.
func (t *translator) loopCode(l loop, write func(result value) expr) expr {
	return t.visit(l, func(variable string, keep expr, result value) expr {
		if l.only != nil {
			return ternary(keep, listOf(write(result)), listOf())
		}
		list := l.list
		if !keep.isTrue() {
			list = list.call("filter", atom(variable), keep)
		}
		if item := write(result); item.text != variable {
			list = list.call("map", atom(variable), item)
		}
		return list
	})
}

// size counts the items of a list.
func (t *translator) size(v value) expr {
	if v.items != nil || v.present.isFalse() {
		return atom(strconv.Itoa(len(v.items)))
	}
	return sum(each(t.loopsOf(v), func(l loop) expr {
		if l.flat {
			return t.loopCode(l, func(result value) expr { return t.size(t.orEmpty(result)) }).call("sum")
		}
		return t.visit(l, func(variable string, keep expr, _ value) expr {
			if l.only != nil {
				return ternary(keep, atom("1"), atom("0"))
			}
			if keep.isTrue() {
				return call("size", l.list)
			}
			return call("size", l.list.call("filter", atom(variable), keep))
		})
	})...)
}

// index gives an item of a list, counted from the end if i is negative, or null.
func (t *translator) index(v value, i int) value {
	if v.items != nil && v.present.isTrue() {
		if i < 0 {
			i += len(v.items)
		}
		if i < 0 || i >= len(v.items) {
			return null
		}
		return v.items[i]
	}
	if i >= 0 {
		return t.itemAt(v, constant(float64(i)))
	}
	return t.convert(v, func(v value) value {
		if v.types != listType {
			return null
		}
		distance := atom(strconv.Itoa(-i))
		return t.pick(v, relate(t.size(v), ">=", distance), func(list expr) expr { return compute(call("size", list), "-", distance) })
	})
}

// itemAt is index for a position that is not negative, and may be computed.
func (t *translator) itemAt(v, position value) value {
	return t.convert(v, func(v value) value {
		if v.types != listType {
			return null
		}
		present := relate(t.size(v), ">", position.code)
		if v.nonEmpty && position.code.text == "0" {
			present = always
		}
		return t.pick(v, present, func(expr) expr { return position.code })
	})
}

func (t *translator) pick(v value, present expr, position func(list expr) expr) value {
	if len(v.loops) == 1 && !v.loops[0].flat && v.loops[0].through != nil && v.loops[0].only == nil && v.inline {
		// The item is picked before it is mapped, so that its result need not be built.
		l := v.loops[0]
		list := t.visit(l, func(variable string, keep expr, _ value) expr { return l.list.call("filter", atom(variable), keep) })
		_, result := l.through(computed(l.element, list.index(position(list))))
		return result.onlyIf(present)
	}
	if len(v.items) == 0 && v.isConstant {
		return null
	}
	list := t.code(v)
	return computed(v.item(), list.index(position(list))).onlyIf(present)
}

// entries gives the keys and values of a map as a list of pairs, in no order.
func (t *translator) entries(v value) value {
	if v.entries != nil {
		return v.entries.onlyIf(v.present)
	}
	whole := t.orEmpty(v)
	list := t.code(whole)
	item := unknownShape
	if v.isKeyed() {
		item = v.item()
	}
	pairs := t.fromLoops([]loop{{list: list, element: v.key(), owner: &v, through: func(key value) (expr, value) {
		return always, listValue([]value{key, computed(item, t.code(v.bare()).index(key.code))})
	}}})
	pairs.valid, pairs.present, pairs.total = v.valid, v.present, true
	return pairs
}

// asList puts any value but a list or null in a list of its own.
func (t *translator) asList(v value) value {
	if v.types == listType {
		return v
	}
	return t.convert(v, func(v value) value {
		if v.types.has(listType | nullType) {
			return v
		}
		return listValue([]value{v})
	})
}

package migrate

import "strings"

func (t *translator) length(args []value) value {
	return t.convert(args[0], func(v value) value {
		switch {
		case v.isConstant && v.types != stringType:
			return constant(float64(len(v.items) + len(v.fields)))
		case v.isConstant && !v.nonEmpty:
			return constant(0.0)
		case v.types == listType:
			length := computed(shape{types: numberType}, t.size(v))
			length.counted = &v
			return length
		case v.entries != nil:
			return computed(shape{types: numberType}, t.size(*v.entries))
		}
		return computed(shape{types: numberType}, call("size", t.code(v)))
	})
}

func (t *translator) contains(args []value) value {
	return t.convert(args[0], func(whole value) value {
		if whole.types == listType {
			return boolean(t.includes(whole, args[1]))
		}
		return boolean(t.test(args[1], func(part value) expr {
			if text, isKnown := whole.text(); isKnown && part.isConstant && part.types == stringType {
				return truth(strings.Contains(text, part.constant.(string)))
			}
			return and(truth(part.types == stringType), t.code(whole).call("contains", t.code(part)))
		}))
	})
}

// includes reports whether a list has an item. It uses CEL's in where that is the same.
func (t *translator) includes(list, item value) expr {
	return or(each(t.loopsOf(list), func(l loop) expr {
		if l.owner != nil && item.types == stringType && item.isConstant && t.keepsAll(l) {
			return t.member(*l.owner, item, true).present
		}
		if t.keepsAll(l) && item.types == stringType && item.present.isTrue() && l.element.types.has(stringType) {
			return relate(t.code(item), "in", l.list)
		}
		return t.exists(t.fromLoops([]loop{l}), func(other value) expr { return t.equal(other, item) })
	})...)
}

func (t *translator) keys(v value) value {
	return t.fromPairs(v, func(key, _ value) value { return key })
}

func (t *translator) values(v value) value {
	return t.fromPairs(v, func(_, content value) value { return content })
}

func (t *translator) fromPairs(v value, f func(key, content value) value) value {
	return t.convert(v, func(v value) value {
		switch {
		case v.types != mapType:
			return null
		case v.isConstant && !v.nonEmpty:
			return constant([]any{})
		}
		return t.project(t.entries(v), func(pair value) (expr, value) { return always, f(pair.items[0], pair.items[1]) })
	})
}

func (t *translator) items(args []value) value {
	keyName, isNamed := args[1].text()
	valueName, isNamedToo := args[2].text()
	if !isNamed || !isNamedToo {
		return t.unsupported("items() with computed names")
	}
	sorted := t.entries(args[0])
	if sorted.loops == nil || sorted.loops[0].owner == nil {
		return t.unsupported("items() of this map")
	}
	sorted.loops[0].list, sorted.loops[0].owner = sorted.loops[0].list.call("map", atom("key"), atom("key")).call("sort"), nil
	return t.project(sorted, func(entry value) (expr, value) {
		key, content := entry.items[0], entry.items[1]
		pair := record(map[string]value{keyName: key, valueName: content})
		pair.inline = true
		return always, pair
	})
}

// mergeMaps gives the keys of two maps, with the values of the second where it has one.
func (t *translator) mergeMaps(args []value) value {
	first, second := call("dyn", t.code(args[0])), call("dyn", t.code(args[1]))
	name, release := t.bind("key")
	defer release()
	key := atom(name)
	isSecond := relate(key, "in", second)
	keys := sum(first.call("filter", key, not(isSecond)), second.call("map", key, key))
	entry := atom("{" + name + ": " + ternary(isSecond, second.index(key), first.index(key)).within(disjunction) + "}")
	return computed(shape{types: mapType, element: new(valuesOf(args[0]).union(valuesOf(args[1])))}, keys.call("transformMapEntry", atom("_"), key, entry))
}

func valuesOf(v value) (all shape) {
	for _, field := range v.fields {
		all = all.union(field.shape)
	}
	if v.fields == nil {
		return v.item()
	}
	return shape{types: all.types}
}

func (t *translator) objectFromLists(args []value) value {
	keys, index, key, release := t.indexed(args[0])
	defer release()
	content := t.itemAt(args[1], index)
	entry := t.mapCode([]expr{t.code(t.asText(key))}, []value{content})
	isLast := relate(keys.call("lastIndexOf", key.code), "==", index.code)
	return computed(shape{types: mapType, element: &content.shape}, keys.call("transformMapEntry", index.code, key.code, isLast, entry))
}

func (t *translator) lookup(args []value) value {
	return t.convert(args[0], func(container value) value {
		return t.convert(args[1], func(key value) value {
			if container.types == mapType && key.types == stringType {
				v := t.member(container, key, true)
				v.found = always
				return v
			}
			if container.types == listType && key.types == numberType {
				position := computed(key.shape, t.whole(key))
				return t.itemAt(container, position).onlyIf(t.compareNumbers(key, ">=", constant(0.0)))
			}
			return invalid
		})
	})
}

func (t *translator) labelMatch(args []value) value {
	return boolean(t.test(args[0], func(selector value) expr {
		return t.all(t.entries(selector), func(pair value) expr { return t.equal(t.member(args[1], pair.items[0], true), pair.items[1]) })
	}))
}

// ofList is a function of a list of numbers or of strings, which CEL has as a method.
func ofList(name string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		list, item := args[0], args[0].item()
		isUniform := or(t.allHaveType(list, stringType), t.allHaveType(list, numberType), truth(name == "reverse"))
		item.types &= numberOrText
		if item.types == numberType && list.items != nil {
			item.double = true
			list = listValue(each(list.items, func(v value) value { return computed(doubleShape, t.double(v.bare())) }))
		}
		v := computed(listShape(list.item()), call("dyn", t.code(list).call(name)))
		if name == "max" || name == "min" {
			v = computed(item, v.code).onlyIf(t.truthy(list))
		}
		v.valid = isUniform
		return v
	}
}

func (t *translator) allHaveType(list value, types jsonTypes) expr {
	return t.all(list, func(item value) expr { return t.narrow(item, types).present })
}

func (t *translator) join(args []value) value {
	v := computed(textShape, t.code(args[1]).call("join", t.code(args[0])))
	v.valid = t.allHaveType(args[1], stringType)
	return v
}

func (t *translator) toArray(args []value) value {
	return t.convert(args[0], func(v value) value {
		if v.types == listType {
			return v
		}
		return listValue([]value{v})
	})
}

func (t *translator) typeName(args []value) value {
	names := map[jsonTypes]string{nullType: "null", boolType: "boolean", numberType: "number", stringType: "string", listType: "array", mapType: "object"}
	return t.convert(args[0], func(v value) value { return constant(names[v.types]) })
}

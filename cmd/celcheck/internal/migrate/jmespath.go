package migrate

import (
	"fmt"
	"strconv"
	"strings"

	jmespath "github.com/kyverno/go-jmespath"
)

// The translation follows the evaluator of this library, which is Kyverno's own. Beyond the standard, a missing key is an error there.
// Most operators take that error for null, and only a query that ends with it fails.

// query translates JMESPath. current is what it is applied to, or nil for Kyverno's context.
func (t *translator) query(source string, current *value) value {
	node, err := jmespath.NewParser().Parse(strings.TrimSpace(source))
	if err != nil {
		return t.refuse("%q is not JMESPath: %v", t.unmarked(source), err)
	}
	if current == nil {
		current = &value{shape: shape{types: mapType, name: contextName}, entries: &value{}}
	}
	return t.evaluate(node, *current)
}

// contextName marks the value that stands for all of Kyverno's context.
const contextName = "Kyverno's context"

// operand evaluates a node for an operator that takes a missing key for null.
func (t *translator) operand(node jmespath.ASTNode, current value) value {
	v := t.evaluate(node, current)
	v.found = always
	return v
}

// lenient evaluates a node for an operator that takes any error for null.
func (t *translator) lenient(node jmespath.ASTNode, current value) value {
	v := t.operand(node, current)
	v = v.onlyIf(v.valid)
	v.valid = always
	return v
}

func (t *translator) evaluate(node jmespath.ASTNode, current value) value {
	if !t.step() {
		return null
	}
	children := node.Children
	switch node.NodeType {
	case jmespath.ASTIdentity, jmespath.ASTCurrentNode:
		return current
	case jmespath.ASTLiteral:
		return t.literal(node.Value)
	case jmespath.ASTField:
		return t.fieldNode(node, current, false)
	case jmespath.ASTSubexpression, jmespath.ASTIndexExpression:
		return t.subexpression(t.evaluate(children[0], current), children[1], false)
	case jmespath.ASTPipe:
		left := t.operand(children[0], current)
		right := t.operand(children[1], left.unfailing())
		right.valid = and(left.valid, right.valid)
		return right
	case jmespath.ASTIndex:
		i, _ := node.Value.(int)
		if position, isMarker := t.indexHole(i); isMarker {
			return t.itemAt(current, position)
		}
		return t.index(current, i)
	case jmespath.ASTSlice:
		bounds, _ := node.Value.([]*int)
		return t.slice(current, bounds)
	case jmespath.ASTFlatten:
		return t.flatten(t.lenient(children[0], current))
	case jmespath.ASTProjection:
		return t.projection(t.operand(children[0], current), nil, children[1])
	case jmespath.ASTFilterProjection:
		return t.projection(t.lenient(children[0], current), &children[2], children[1])
	case jmespath.ASTValueProjection:
		return t.projection(t.values(t.narrow(t.lenient(children[0], current), mapType)), nil, children[1])
	case jmespath.ASTMultiSelectList, jmespath.ASTMultiSelectHash:
		return t.multiSelect(node, current)
	case jmespath.ASTFunctionExpression:
		return t.function(fmt.Sprint(node.Value), children, current)
	case jmespath.ASTComparator:
		return t.comparison(fmt.Sprint(node.Value), t.operand(children[0], current), t.operand(children[1], current))
	case jmespath.ASTOrExpression:
		return t.otherwise(t.mayLack(children[0], current), t.fallback(children[1], current))
	case jmespath.ASTAndExpression:
		left := t.operand(children[0], current)
		both := t.either(t.truthy(left), t.evaluate(children[1], current), left.unfailing())
		both.valid = and(left.valid, both.valid)
		return both
	case jmespath.ASTNotExpression:
		inner := t.operand(children[0], current)
		negated := boolean(not(t.truthy(inner)))
		negated.valid = inner.valid
		return negated
	}
	return t.unsupported("an expression reference here")
}

func (v value) unfailing() value {
	v.valid = always
	return v
}

func (t *translator) fieldNode(node jmespath.ASTNode, current value, mayLack bool) value {
	name := fmt.Sprint(node.Value)
	if current.name == contextName {
		return t.lookUp(name)
	}
	if current.name == requestName && current.fields[name].types == 0 {
		return t.unsupported("request." + name)
	}
	return t.member(current, t.interpolate(name), mayLack)
}

// mayLack evaluates the left side of a ||. Its author expects it to be missing, so it gets a guard whatever the schema says.
func (t *translator) mayLack(node jmespath.ASTNode, current value) value {
	if node.NodeType != jmespath.ASTSubexpression {
		return t.operand(node, current)
	}
	v := t.subexpression(t.evaluate(node.Children[0], current), node.Children[1], true)
	v.found = always
	return v
}

// fallback evaluates the right side of a ||. People write "" or false there, which JMESPath takes for names that are not found.
func (t *translator) fallback(node jmespath.ASTNode, current value) value {
	if name := fmt.Sprint(node.Value); node.NodeType == jmespath.ASTField && current.name == contextName && !t.isDefined(name) {
		return null
	}
	return t.operand(node, current)
}

// subexpression evaluates its right side only if the left one found its keys.
func (t *translator) subexpression(left value, right jmespath.ASTNode, mayLack bool) value {
	if right.NodeType == jmespath.ASTField {
		return t.fieldNode(right, left, mayLack)
	}
	if right.NodeType == jmespath.ASTSlice || right.NodeType == jmespath.ASTIndex {
		return t.evaluate(right, left) // These give null for null.
	}
	v := t.evaluate(right, left.settled()).onlyIf(left.found)
	v.valid, v.found = and(left.valid, implies(left.found, v.valid)), and(left.found, v.found)
	return v
}

func (t *translator) projection(list value, filter *jmespath.ASTNode, right jmespath.ASTNode) value {
	f := func(item value) (expr, value) {
		result := t.operand(right, item)
		if filter == nil {
			return always, result
		}
		condition := t.operand(*filter, item)
		keep := and(condition.valid, t.truthy(condition))
		result.valid = and(condition.valid, implies(keep, result.valid))
		return keep, result
	}
	projected := t.project(list, f)
	if list.loops != nil && !list.gaps.isFalse() {
		keep, ofNull := f(null)
		if !and(ofNull.valid, keep, ofNull.present).isFalse() {
			return t.unsupported("a projection that makes a value of a missing list")
		}
		projected.valid = and(projected.valid, implies(list.gaps, ofNull.valid))
	}
	return projected
}

func (t *translator) multiSelect(node jmespath.ASTNode, current value) value {
	if current.choice != nil || current.types.has(nullType) {
		current = t.narrow(current, notNull)
	}
	items, fields := []value{}, map[string]value{}
	for _, child := range node.Children {
		if child.NodeType == jmespath.ASTKeyValPair {
			fields[fmt.Sprint(child.Value)] = t.operand(child.Children[0], current.bare())
		} else {
			items = append(items, t.operand(child, current.bare()))
		}
	}
	v := listValue(items)
	if node.NodeType == jmespath.ASTMultiSelectHash {
		v = record(fields)
	}
	v = v.onlyIf(current.present)
	v.valid, v.inline = implies(current.present, v.valid), true
	return v
}

func (t *translator) slice(current value, bounds []*int) value {
	if bounds[2] != nil && *bounds[2] != 1 {
		return t.unsupported("a slice with a step")
	}
	return t.convert(current, func(v value) value {
		if v.types != listType {
			return null
		}
		list := t.code(v)
		index, releaseIndex := t.bind("i")
		defer releaseIndex()
		item, release := t.bind("item")
		defer release()
		keep := always
		for side, operator := range []string{">=", "<"} {
			if bound := bounds[side]; bound != nil && *bound < 0 {
				keep = and(keep, relate(atom(index), operator, compute(call("size", list), "-", atom(strconv.Itoa(-*bound)))))
			} else if bound != nil {
				keep = and(keep, relate(atom(index), operator, atom(strconv.Itoa(*bound))))
			}
		}
		return computed(listShape(v.item()), list.call("transformList", atom(index), atom(item), keep, atom(item)))
	})
}

// otherwise is JMESPath's ||.
func (t *translator) otherwise(left, right value) value {
	isTruthy := t.truthy(left)
	var v value
	switch isOneType := !left.empty().present.isFalse(); {
	case isTruthy.isTrue():
		v = left.bare()
	case isOneType && left.types != numberType && t.same(left.empty(), right):
		v = t.orEmpty(left)
	case left.optional != "" && (left.nonEmpty || left.types == numberType) && right.isConstant && right.types == left.types:
		v = computed(left.union(right.shape), atom(left.optional).call("orValue", t.code(right)))
	case left.optional != "" && left.nonEmpty && right.optional != "" && right.types == left.types && left.types == stringType:
		optional := atom(left.optional).call("or", atom(right.optional))
		v = value{shape: left.union(right.shape), code: optional.call("value"), optional: optional.text, present: optional.call("hasValue")}
	default:
		then := t.narrow(left.bare(), notNull).bare()
		then.nonEmpty = true
		v = t.either(isTruthy, then, right)
		if v.choice != nil && v.choice.when.is(isTruthy) && v.present.isTrue() && isOneType && left.types != numberType {
			v.choice.whole = new(left.unfailing())
		}
		if v.choice != nil && v.choice.when.is(isTruthy) && right.optional != "" && right.types == stringType {
			v.choice.otherwise = t.orEmpty(right).bare() // Its guard is too far away for a reader to see.
		}
	}
	v.valid = and(left.valid, or(isTruthy, right.valid))
	return v
}

var comparators = map[string]string{"tEQ": "==", "tNE": "!=", "tLT": "<", "tLTE": "<=", "tGT": ">", "tGTE": ">="}

func (t *translator) comparison(token string, left, right value) value {
	operator := comparators[token]
	var v value
	switch operator {
	case "==":
		v = boolean(t.equal(left, right))
	case "!=":
		v = boolean(not(t.equal(left, right)))
	default:
		a, b := t.narrow(left, numberType), t.narrow(right, numberType)
		v = null
		if both := and(a.present, b.present); !both.isFalse() {
			v = boolean(t.compareNumbers(a.bare(), operator, b.bare())).onlyIf(both)
		}
	}
	v.valid = and(left.valid, right.valid)
	return v
}

// equal is JSON's equality, in which null equals null.
func (t *translator) equal(left, right value) expr {
	// CEL too finds values of different types unequal, so one of unknown type needs no test of its type.
	isOpen := func(v value) bool { return v.choice == nil && v.types == anyType }
	if left.present.isTrue() && t.same(left, right) {
		return always
	}
	if isOpen(right) {
		left, right = right, left
	}
	if isOpen(left) {
		return t.test(right, func(b value) expr {
			return choose(left.present, relate(left.code, "==", t.code(b)), truth(b.types == nullType))
		})
	}
	return t.test(left, func(a value) expr {
		return t.test(right, func(b value) expr {
			switch {
			case a.types != b.types:
				return never
			case a.types == numberType:
				return t.compareNumbers(a, "==", b)
			case a.types == boolType:
				return choose(b.code, a.code, not(a.code))
			case a.isConstant && b.isConstant:
				return truth(t.code(a).is(t.code(b)))
			case a.isConstant:
				a, b = b, a
			}
			switch {
			case b.isConstant && !b.nonEmpty:
				return not(t.truthy(a))
			case a.types != stringType:
				return relate(call("dyn", t.code(a)), "==", t.code(b))
			}
			return relate(t.code(a), "==", t.code(b))
		})
	})
}

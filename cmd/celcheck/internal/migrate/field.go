package migrate

import (
	"regexp"
	"slices"
	"strings"
)

var fieldName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// reservedWords cannot be the name of a variable, and the first four not even that of a field.
var reservedWords = []string{
	"true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if", "import", "let", "loop", "package",
	"namespace", "return", "var", "void", "while", "object", "params", "request", "resource", "variables", "list", "map", "type", "string", "int",
}

// field reads a key of a map. As in JMESPath, a missing key is null and is not found.
func (t *translator) field(v value, name string) value {
	return t.member(v, constant(name), false)
}

// member is field with a key that may be computed. With mayLack it does not trust the schema that the key is there.
func (t *translator) member(v, key value, mayLack bool) value {
	if v.choice != nil {
		return t.convert(v, func(v value) value { return t.member(v, key, mayLack) })
	}
	if !v.types.has(mapType) {
		return value{shape: null.shape, present: never, isConstant: true, valid: v.valid, found: v.found}
	}
	inner := t.entry(v, key, mayLack)
	inner.valid = and(v.valid, inner.valid)
	switch {
	case v.optional == "" && inner.present.is(inner.found):
		inner = inner.onlyIf(v.present)
		inner.found = and(v.found, implies(v.present, inner.found))
	case v.found.is(v.present) && inner.present.is(inner.found):
		inner.found = inner.present
	default:
		inner.found = and(v.found, implies(v.present, inner.found))
		inner = inner.onlyIf(v.present)
	}
	return inner
}

func (t *translator) entry(v, key value, mayLack bool) value {
	name, isNamed := key.text()
	if known, exists := v.fields[name]; exists {
		return known
	}
	if v.entries != nil {
		matching := t.index(t.project(*v.entries, func(pair value) (expr, value) { return t.equal(pair.items[0], key), pair.items[1] }), 0)
		matching.found = matching.present
		return matching
	}
	if v.fields != nil && isNamed {
		return value{shape: null.shape, present: never, found: never, isConstant: true}
	}
	container := t.code(v)
	s, required := v.field(name)
	// kube-apiserver has refused an object without these before it asks for a validation, and one with no template can never pass.
	required = required || v.builtin && !v.isKeyed() && len(s.schemas) == len(v.schemas) && (name == "template" && v.name == "spec" || name == "image" && !t.mutating && strings.HasSuffix(v.name, "ontainers"))
	step, optionalStep, has := "."+name, ".?"+name, call("has", atom(container.within(member)+"."+name))
	if !isNamed || v.isKeyed() || !fieldName.MatchString(name) || slices.Contains(reservedWords[:4], name) {
		step, optionalStep, has = "["+t.code(key).String()+"]", "[?"+t.code(key).String()+"]", relate(t.code(key), "in", container)
	}
	if !isNamed && !v.isKeyed() {
		s = unknownShape
	}
	inner := computed(s, atom(container.within(member)+step))
	if v.name == "metadata" && name == "name" && s.types == stringType {
		inner.plain, inner.identifier = !t.hasFreeNames, !t.hasFreeNames
	}
	switch {
	case v.optional != "":
		inner.optional = v.optional + optionalStep
		inner.present = atom(inner.optional).call("hasValue")
	case !required || mayLack && name != "spec" && name != "metadata":
		inner.optional, inner.present = container.within(member)+optionalStep, has
		if v.types != mapType && step[0] == '[' { // Unlike has(), in fails on what is no map.
			inner.present = atom(inner.optional).call("hasValue")
		}
	}
	inner.found = inner.present
	return inner
}

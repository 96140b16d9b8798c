package migrate

import (
	"slices"

	jmespath "github.com/kyverno/go-jmespath"
)

// function is one of JMESPath's or Kyverno's. An argument of another type than it takes is an error.
type function struct {
	takes     []jsonTypes
	translate func(t *translator, args []value) value
}

const (
	numberOrText = numberType | stringType
	notNull      = anyType &^ nullType
)

func takes(types ...jsonTypes) []jsonTypes { return types }

// method is a function of strings that CEL has as a method of the first.
func method(name string, arity int, result shape) function {
	return function{slices.Repeat(takes(stringType), arity), func(t *translator, args []value) value {
		return computed(result, t.code(args[0]).call(name, each(args[1:], t.code)...))
	}}
}

// global is a function of one string that celgate's extended CEL has.
func global(name string, result shape) function {
	return function{takes(stringType), func(t *translator, args []value) value { return computed(result, call(name, t.code(args[0]))) }}
}

var functions map[string]function

// The table refers to functions that evaluate JMESPath, which refers to the table.
func init() {
	boolShape, wordsShape := shape{types: boolType}, listShape(textShape)
	wordsShape.nonEmpty = true
	functions = map[string]function{
		"starts_with": method("startsWith", 2, boolShape),
		"ends_with":   method("endsWith", 2, boolShape),
		"to_upper":    method("upperAscii", 1, textShape),
		"to_lower":    method("lowerAscii", 1, textShape),
		"split":       method("split", 2, wordsShape),
		"replace_all": method("replace", 3, textShape),
		"parse_json":  global("json.unmarshal", unknownShape),
		"parse_yaml":  global("yaml.parse", unknownShape),
		"sha256":      global("sha256", identifierShape),
		"sha1":        global("sha1", identifierShape),
		"md5":         global("md5", identifierShape),

		"base64_decode": {takes(stringType), func(t *translator, args []value) value {
			return computed(textShape, call("string", call("base64.decode", t.code(args[0]))))
		}},
		"base64_encode": {takes(stringType), func(t *translator, args []value) value {
			return computed(textShape, call("base64.encode", call("bytes", t.code(args[0]))))
		}},
		"replace": {takes(stringType, stringType, stringType, numberType), func(t *translator, args []value) value {
			return computed(textShape, t.code(args[0]).call("replace", t.code(args[1]), t.code(args[2]), t.whole(args[3])))
		}},
		"equal_fold": {takes(stringType, stringType), func(t *translator, args []value) value {
			return boolean(relate(t.code(args[0]).call("lowerAscii"), "==", t.code(args[1]).call("lowerAscii")))
		}},
		"trim":        {takes(stringType, stringType), (*translator).trim},
		"trim_prefix": {takes(stringType, stringType), (*translator).trimPrefix},
		"truncate":    {takes(stringType, numberType), (*translator).truncate},
		"join":        {takes(stringType, listType), (*translator).join},
		"regex_match": {takes(stringType, numberOrText), func(t *translator, args []value) value {
			return boolean(t.code(t.asText(args[1])).call("matches", t.code(args[0])))
		}},
		"pattern_match": {takes(stringType, numberOrText), func(t *translator, args []value) value {
			return boolean(t.test(args[0], func(pattern value) expr { return t.wildcard(t.asText(args[1]), pattern) }))
		}},
		"regex_replace_all":         {takes(stringType, numberOrText, numberOrText), func(t *translator, args []value) value { return t.regexReplace(args, true) }},
		"regex_replace_all_literal": {takes(stringType, numberOrText, numberOrText), func(t *translator, args []value) value { return t.regexReplace(args, false) }},
		"semver_compare":            {takes(stringType, stringType), (*translator).semverCompare},

		"length":            {takes(stringType | listType | mapType), (*translator).length},
		"contains":          {takes(stringType|listType, anyType), (*translator).contains},
		"keys":              {takes(mapType), func(t *translator, args []value) value { return t.keys(args[0]) }},
		"values":            {takes(mapType), func(t *translator, args []value) value { return t.values(args[0]) }},
		"items":             {takes(mapType, stringType, stringType), (*translator).items},
		"merge":             {takes(mapType, mapType), (*translator).mergeMaps},
		"object_from_lists": {takes(listType, listType), (*translator).objectFromLists},
		"lookup":            {takes(mapType|listType, numberOrText), (*translator).lookup},
		"label_match":       {takes(mapType, mapType), (*translator).labelMatch},
		"sort":              {takes(listType), ofList("sort")},
		"reverse":           {takes(listType), ofList("reverse")},
		"max":               {takes(listType), ofList("max")},
		"min":               {takes(listType), ofList("min")},

		"to_array":   {takes(anyType), (*translator).toArray},
		"to_string":  {takes(anyType), func(t *translator, args []value) value { return t.asText(args[0]) }},
		"to_number":  {takes(anyType), (*translator).toNumber},
		"to_boolean": {takes(stringType), (*translator).toBoolean},
		"type":       {takes(anyType), (*translator).typeName},

		"add":      {takes(numberOrText, numberOrText), arithmetic("+")},
		"subtract": {takes(numberOrText, numberOrText), arithmetic("-")},
		"multiply": {takes(numberOrText, numberOrText), arithmetic("*")},
		"divide":   {takes(numberOrText, numberOrText), arithmetic("/")},
		"sum":      {takes(listType), (*translator).total},
		"abs": {takes(numberType), func(t *translator, args []value) value {
			number := t.double(args[0])
			return computed(doubleShape, listOf(number, atom("-"+number.within(member))).call("max"))
		}},
	}
}

func (t *translator) function(name string, nodes []jmespath.ASTNode, current value) value {
	if name == "not_null" && len(nodes) > 0 {
		return t.firstNotNull(each(nodes, func(node jmespath.ASTNode) value { return t.operand(node, current) }))
	}
	f, known := functions[name]
	if !known {
		return t.unsupported("the function " + name + "()")
	}
	if len(nodes) != len(f.takes) {
		return t.refuse("%s() takes %d arguments, not %d", name, len(f.takes), len(nodes))
	}
	valid, args := always, make([]value, len(nodes))
	for i, node := range nodes {
		arg := t.operand(node, current)
		if f.takes[i] != anyType {
			arg = t.demand(arg, f.takes[i])
		}
		valid, args[i] = and(valid, arg.valid), arg.unfailing()
	}
	if valid.isFalse() {
		return invalid
	}
	result := f.translate(t, args)
	result.valid = and(valid, result.valid)
	return result
}

func (t *translator) firstNotNull(args []value) value {
	result, valid := null, always
	for _, arg := range slices.Backward(args) {
		arg = t.narrow(arg, notNull)
		result, valid = t.either(arg.present, arg.bare(), result), and(arg.valid, valid)
	}
	result.valid = valid
	return result
}

package migrate

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// jsonTypes is a set of the types of JSON.
type jsonTypes uint8

const (
	nullType jsonTypes = 1 << iota
	boolType
	numberType
	stringType
	listType
	mapType

	scalarTypes = boolType | numberType | stringType
	anyType     = nullType | scalarTypes | listType | mapType
)

func (s jsonTypes) has(other jsonTypes) bool { return s&other != 0 }

// shape is what is known about a value before any request. The more is known, the fewer cases its CEL must tell apart.
type shape struct {
	types jsonTypes
	// schemas describe the value in each kind that it may come from.
	schemas []kinds.Type
	// element describes the items of a list, or the values of a map, that has no schema.
	element *shape
	// name is that of the field that holds the value.
	name string
	// isResource is set for a whole object, and ofResource for its metadata.
	isResource, ofResource bool
	// builtin is set within Kubernetes' own types, where a field's name tells what text it may hold.
	builtin bool
	// plain text has no wildcard and no operator of a pattern. An identifier is plain, and is never meant as a number.
	plain, identifier bool
	quantity          bool
	nonEmpty          bool
	// double is set for a number whose type in CEL is double.
	double bool
	// inline is set for a value that is cheaper to take apart here than to build in CEL.
	inline bool
}

var (
	unknownShape    = shape{types: anyType}
	textShape       = shape{types: stringType}
	identifierShape = shape{types: stringType, plain: true, identifier: true}

	categoryTypes = map[kinds.Category]jsonTypes{
		kinds.Unknown: anyType, kinds.Record: mapType, kinds.Map: mapType, kinds.List: listType,
		kinds.String: stringType, kinds.Number: numberType, kinds.Bool: boolType,
	}
	// kube-apiserver validates these fields, the names in these lists, and the values of these maps.
	identifierFields = sets.New("namespace", "uid", "serviceAccountName", "priorityClassName", "runtimeClassName", "ingressClassName",
		"nodeName", "imagePullPolicy", "restartPolicy", "protocol")
	namedLists = sets.New("containers", "initContainers", "ephemeralContainers", "volumes", "volumeMounts", "ports")
	// kube-apiserver refuses an object in which one of these is empty.
	requiredLists = sets.New("containers", "verbs", "paths")
	labelMaps     = sets.New("labels", "matchLabels", "nodeSelector")
)

func listShape(element shape) shape {
	return shape{types: listType, element: &element, inline: element.inline}
}

func shapeOf(schemas ...kinds.Type) shape {
	if len(schemas) == 0 {
		return unknownShape
	}
	s := shape{schemas: schemas, quantity: true}
	for _, schema := range schemas {
		if schema.IsIntOrString() {
			s.types |= numberType | stringType
		} else {
			s.types |= categoryTypes[schema.Category()]
		}
		s.quantity = s.quantity && schema.IsQuantity()
	}
	s.plain, s.nonEmpty = s.quantity, s.quantity
	return s
}

// field describes a field of a map, and reports whether every such map has it.
func (s shape) field(name string) (field shape, required bool) {
	var schemas []kinds.Type
	required = s.schemas != nil
	for _, schema := range s.schemas {
		inner, presence := schema.Field(name)
		if presence != kinds.Never {
			schemas = append(schemas, inner)
		}
		required = required && presence == kinds.Always
	}
	field = shapeOf(schemas...)
	if s.element != nil {
		field = *s.element
	}
	field.name, field.builtin = name, s.builtin || name == "metadata" && schemas != nil
	field.ofResource, required = s.isResource && name == "metadata", required || s.ofResource && name == "name"
	if s.builtin && required && field.types == listType && !requiredLists.Has(name) {
		field.types |= nullType // Go encodes a nil slice as null.
	}
	if s.builtin && field.types == stringType {
		field.identifier = field.identifier || !s.isKeyed() && (identifierFields.Has(name) || name == "name" && namedLists.Has(s.name))
		field.plain = field.plain || field.identifier || labelMaps.Has(s.name)
	}
	return field, required
}

func (s shape) hasRequiredField() bool {
	return s.types == mapType && s.schemas != nil && slices.ContainsFunc(s.schemas[0].FieldNames(), func(name string) bool {
		_, required := s.field(name)
		return required
	})
}

// isKeyed tells a map with any keys from a record with declared fields.
func (s shape) isKeyed() bool {
	return s.element != nil || slices.ContainsFunc(s.schemas, func(schema kinds.Type) bool { return schema.Category() == kinds.Map })
}

// item describes the items of a list, or the values of a map.
func (s shape) item() shape {
	if s.element != nil {
		return *s.element
	}
	item := shapeOf(each(s.schemas, kinds.Type.Element)...)
	item.name, item.builtin = s.name, s.builtin
	item.plain = item.plain || s.builtin && labelMaps.Has(s.name)
	return item
}

// key describes the keys of a map.
func (s shape) key() shape {
	key := textShape
	if s.builtin {
		key = identifierShape
	}
	key.name = "key"
	return key
}

// union describes a value that may have either shape.
func (s shape) union(other shape) shape {
	// An empty constant says nothing about what the value holds when it is not empty.
	switch {
	case s.types == 0 || s.types == other.types && s.isHollow():
		other.nonEmpty = other.nonEmpty && s.types == 0
		return other
	case other.types == 0 || s.types == other.types && other.isHollow():
		return other.union(s)
	}
	both := shape{
		types: s.types | other.types, name: cmp.Or(s.name, other.name), builtin: s.builtin && other.builtin,
		plain: s.plain && other.plain, identifier: s.identifier && other.identifier, quantity: s.quantity && other.quantity,
		nonEmpty: s.nonEmpty && other.nonEmpty, double: s.double || other.double, inline: s.inline || other.inline,
	}
	if s.schemas != nil && other.schemas != nil {
		both.schemas = slices.Concat(s.schemas, other.schemas)
	} else if both.types == listType {
		both.element = new(s.item().union(other.item()))
	}
	return both
}

func (s shape) isHollow() bool { return s.element != nil && s.element.types == 0 }

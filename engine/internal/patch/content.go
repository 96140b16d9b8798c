package patch

import (
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"github.com/celgate/celgate/cel/values"
)

// maxExactInt is the largest integer that survives Kubernetes' conversion through a float64.
const maxExactInt = 1<<53 - 1

// site is where a value stands, which decides what Kubernetes' conversion accepts.
type site struct {
	// typeName is the one that an initializer must have here. It is empty outside any initializer.
	typeName string
	// nested is set within a list or map literal of an initializer.
	nested bool
	// merged is set in an ApplyConfiguration, where an empty list stays the nil slice that Kubernetes makes of it.
	merged bool
}

// ordinaryContent converts a value that Kubernetes' conversion is sure to accept and to leave as it is.
// It reports false for any other, such as a double or a misnamed initializer, which then takes the long way for its exact result.
func ordinaryContent(v ref.Val, at site) (content any, ok bool) {
	switch v := v.(type) {
	case types.String:
		return string(v), utf8.ValidString(string(v))
	case types.Bool:
		return bool(v), true
	case types.Int:
		return int64(v), -maxExactInt <= v && v <= maxExactInt
	case *dynamic.ObjectVal:
		return initializerContent(v, at)
	case *values.Map:
		entries := make(map[string]any, v.Len())
		for i := range v.Len() {
			if entries[string(v.KeyAt(i).(types.String))], ok = ordinaryContent(v.ValueAt(i), site{typeName: at.typeName}); !ok {
				return nil, false
			}
		}
		return entries, true
	case *values.List:
		if at.merged && !at.nested && len(v.Items()) == 0 {
			_, isBuilt := v.Value().([]ref.Val) // A list that is read from the object stays as it is.
			return []any(nil), isBuilt
		}
		items := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			if items[i], ok = ordinaryContent(item, at.within()); !ok {
				return nil, false
			}
		}
		return items, at.typeName == "" || !at.nested && len(items) > 0
	case traits.Mapper:
		literal, isLiteral := v.Value().(map[ref.Val]ref.Val)
		entries := make(map[string]any, len(literal))
		for key, item := range literal {
			name, isText := key.(types.String)
			if entries[string(name)], ok = ordinaryContent(item, at.within()); !ok || !isText || !utf8.ValidString(string(name)) {
				return nil, false
			}
		}
		return entries, isLiteral && !at.nested
	}
	return nil, false
}

func (s site) within() site { return site{s.typeName, s.typeName != "", s.merged} }

func initializerContent(v *dynamic.ObjectVal, at site) (content any, ok bool) {
	typeName, fields := v.Type().TypeName(), values.FieldsOf(v)
	if at.typeName != "" && typeName != at.typeName {
		return nil, false
	}
	entries := make(map[string]any, len(fields))
	for name, field := range fields {
		inner := site{merged: at.merged}
		switch field.(type) {
		case types.String, types.Bool, types.Int:
		default:
			inner.typeName = typeName + "." + name
		}
		if entries[name], ok = ordinaryContent(field, inner); !ok {
			return nil, false
		}
	}
	return entries, true
}

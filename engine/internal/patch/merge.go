package patch

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/celgate/celgate/policies/object"
)

// merge applies an ordinary configuration to the object itself: one that fits the schema, touches nothing atomic,
// and names the items of a list in their order. It gives up on anything else, errors included, and leaves that to structured-merge-diff.
// live is nil where the object has nothing.
func (p position) merge(live, patch any) (merged any, ok bool) {
	switch atom := p.atom(); patch := patch.(type) {
	case map[string]any:
		entries, isMap := live.(map[string]any)
		if (isMap || live == nil) && granular(atom.Map) && atom.Scalar == nil {
			return p.mergeMap(atom.Map, entries, patch)
		}
	case []any:
		items, isList := live.([]any)
		if (isList || live == nil) && atom.Scalar == nil {
			return p.mergeList(atom.List, items, patch)
		}
	default:
		return patch, fits(atom.Scalar, patch) && (live == nil || fits(atom.Scalar, live))
	}
	return nil, false
}

func fits(scalar *schema.Scalar, v any) bool {
	var own schema.Scalar
	switch v.(type) {
	case string:
		own = schema.String
	case int64:
		own = schema.Numeric
	case bool:
		own = schema.Boolean
	}
	return scalar != nil && own != "" && (*scalar == own || *scalar == schema.Untyped)
}

func (p position) mergeMap(m *schema.Map, live, patch map[string]any) (merged any, ok bool) {
	edited := object.MapEdit{Entries: live}
	for name, change := range patch {
		old, exists := live[name]
		now, ok := p.field(m, name).merge(old, change)
		if !ok || exists && old == nil {
			return nil, false
		}
		if live != nil && !object.Same(old, now) {
			edited.Set(name, now)
		}
	}
	if live == nil {
		return patch, true
	}
	return edited.Entries, true
}

// mergeList puts a new item before the next one that the patch names, or else at the end.
func (p position) mergeList(l *schema.List, live, patch []any) (merged any, ok bool) {
	if !isKeyed(l) {
		return nil, false
	}
	if len(patch) == 0 && len(live) == 0 {
		return patch, true
	}
	named, existing := indexByKeys(l, patch), indexByKeys(l, live)
	if named == nil && len(patch) > 0 || existing == nil && len(live) > 0 {
		return nil, false
	}
	items, rest := make([]any, 0, len(live)+len(patch)-min(len(live), len(patch))), live
	for _, change := range patch {
		for len(rest) > 0 && named[keyOf(l.Keys, rest[0])] == nil {
			items, rest = append(items, rest[0]), rest[1:]
		}
		old := existing[keyOf(l.Keys, change)]
		if old != nil {
			if !object.Same(old, rest[0]) {
				return nil, false
			}
			rest = rest[1:]
		}
		now, ok := position{p.schema, l.ElementType}.merge(old, change)
		if !ok {
			return nil, false
		}
		items = append(items, now)
	}
	items = append(items, rest...)
	if slices.EqualFunc(live, items, object.Same) {
		return live, true
	}
	return items, true
}

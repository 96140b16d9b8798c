package migrate

import (
	"maps"
	"slices"
)

// strategicMerge translates patchStrategicMerge into the steps of a JSON patch, which unlike an ApplyConfiguration can change any list.
func (t *translator) strategicMerge(overlay any) (applies expr, steps []step) {
	defer t.at(".patchStrategicMerge")()
	content, isMap := t.mark(overlay).(map[string]any)
	if !isMap {
		t.unsupported("a patch that is not written as a map")
	}
	for key, inner := range content {
		if anchor, _ := parseAnchor(key); isCondition(anchor) && written(inner, true) != nil {
			t.unsupported("a condition at the top of a patch with plain keys in it")
		}
	}
	object := t.resourceValue("object")
	local, global := t.mergeConditions(object, content)
	return and(local, global), t.mergeMap(target{value: object}, content)
}

// target is a place in the object.
type target struct {
	value
	path pointer
	// names lead there, without the items of lists.
	names []string
}

func (t *translator) below(parent target, name string, mayLack bool) target {
	key := t.interpolate(name)
	return target{t.member(parent.value, key, mayLack), parent.path.to(key), append(slices.Clip(parent.names), name)}
}

func isCondition(anchor string) bool { return anchor == conditionAnchor || anchor == globalAnchor }

func isAnchored(content any) bool {
	return hasAnchor(content, conditionAnchor, globalAnchor, addIfAbsentAnchor)
}

// written is what a part of a patch puts where there was nothing. It is nil if that is nothing: Kyverno drops empty maps.
func written(content any, inCondition bool) any {
	switch content := content.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, inner := range content {
			anchor, name := parseAnchor(key)
			if inner = written(inner, isCondition(anchor)); inner != nil {
				kept[name] = inner
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		kept := []any{}
		for _, item := range content {
			if plain := written(item, false); plain != nil && !isAnchored(item) {
				kept = append(kept, plain)
			}
		}
		if len(kept) == 0 && len(content) > 0 {
			return nil
		}
		return kept
	}
	if inCondition {
		return nil
	}
	return content
}

// mergeConditions gives those of a map and of all below it. A local one that fails skips the nearest item of a list, and a global one the patch.
func (t *translator) mergeConditions(v value, overlay map[string]any) (local, global expr) {
	for _, key := range slices.Sorted(maps.Keys(overlay)) {
		anchor, name := parseAnchor(key)
		inner := t.member(v, t.interpolate(name), anchor != noAnchor)
		innerLocal, innerGlobal := always, always
		switch {
		case anchor == conditionAnchor:
			innerLocal = t.mergeCondition(inner, overlay[key])
		case anchor == globalAnchor:
			innerGlobal = t.mergeCondition(inner, overlay[key])
		case anchor != noAnchor && anchor != addIfAbsentAnchor:
			t.unsupported("the anchor " + key + " in a patch")
		case anchor == addIfAbsentAnchor && hasAnchor(overlay[key], conditionAnchor, globalAnchor):
			t.unsupported("a condition within " + key)
		default:
			innerLocal, innerGlobal = t.innerConditions(inner, overlay[key])
		}
		local, global = and(local, innerLocal), and(global, innerGlobal)
	}
	return local, global
}

func (t *translator) innerConditions(v value, overlay any) (local, global expr) {
	if inner, isMap := overlay.(map[string]any); isMap {
		return t.mergeConditions(v, inner)
	}
	items, _ := overlay.([]any)
	for _, item := range items {
		if inner, isMap := item.(map[string]any); isMap && hasAnchor(item, globalAnchor) {
			global = and(global, t.exists(t.narrow(v, listType), func(element value) expr { return and(t.mergeConditions(element, inner)) }))
		}
	}
	return always, global
}

// mergeCondition needs its key to be there. Kyverno compares scalars as text here, and does not test a map that adds keys.
func (t *translator) mergeCondition(v value, pattern any) expr {
	switch typed := pattern.(type) {
	case map[string]any:
		if slices.ContainsFunc(slices.Collect(maps.Keys(typed)), func(key string) bool { return hasAnchor(map[string]any{key: nil}, addIfAbsentAnchor) }) {
			return v.present
		}
	case []any, string:
	default:
		pattern = t.asText(constant(pattern)).constant
	}
	if t.pattern(null, pattern).yes.isFalse() {
		return t.pattern(v, pattern).yes
	}
	return and(v.present, t.pattern(v.bare(), pattern).yes)
}

func (t *translator) mergeMap(at target, overlay map[string]any) (steps []step) {
	if written(overlay, false) != nil && len(at.path) > 0 {
		steps = append(steps, t.makeParent(at.value, at.path, emptyValues[mapType]))
	}
	for _, key := range slices.Sorted(maps.Keys(overlay)) {
		leave := t.at(".%s", t.unmarked(key))
		switch anchor, name := parseAnchor(key); {
		case name == "$patch" || name == "$retainKeys":
			t.unsupported(name)
		case anchor == addIfAbsentAnchor:
			inner := t.below(at, name, true)
			if content := written(overlay[key], false); content != nil {
				v := t.narrow(t.build(content), notNull)
				s := t.add(and(not(inner.present), v.present), inner.path, v.bare())
				s.repeatable, s.firstWins = true, true
				steps = append(steps, s)
			}
		case !isCondition(anchor) || written(overlay[key], true) != nil:
			steps = append(steps, t.merge(t.below(at, name, false), overlay[key])...)
		}
		leave()
	}
	return steps
}

func (t *translator) merge(at target, overlay any) []step {
	switch overlay := overlay.(type) {
	case map[string]any:
		return t.mergeMap(at, overlay)
	case []any:
		return t.mergeList(at, overlay)
	}
	v := t.build(overlay)
	if v.types.has(mapType) && at.types.has(mapType) {
		return t.mergeComputedMap(at, v)
	}
	if v.types.has(listType) && at.types.has(listType) {
		if _, merges := t.mergeKeys(at.names); merges {
			t.unsupported("a variable that gives a list whose items are merged")
		}
	}
	// A null removes the field.
	v = t.narrow(v, notNull)
	steps := []step{t.add(v.present, at.path, v.bare()), t.patchStep(and(not(v.present), at.present), "remove", at.path)}
	steps[0].repeatable, steps[1].repeatable = true, true
	return steps
}

func (t *translator) mergeComputedMap(at target, v value) []step {
	if v.types != mapType || !v.isKeyed() || v.item().types.has(listType|mapType) {
		t.unsupported("a variable that may give a map with lists or maps in it, which would be merged")
		return nil
	}
	name, release := t.bind("key")
	defer release()
	key, whole := computed(textShape, atom(name)), t.code(t.orEmpty(v))
	entry := t.add(always, at.path.to(key), computed(v.item(), t.code(v.bare()).index(key.code)))
	return append([]step{t.makeParent(at.value, at.path, emptyValues[mapType])}, inLoop(stepLoop{list: whole, item: name}, []step{entry})...)
}

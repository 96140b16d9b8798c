package migrate

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The anchors, by what is written before the brackets around a key.
const (
	noAnchor          = "none"
	conditionAnchor   = ""
	globalAnchor      = "<"
	equalityAnchor    = "="
	existenceAnchor   = "^"
	negationAnchor    = "X"
	addIfAbsentAnchor = "+"
)

var anchorPattern = regexp.MustCompile(`^([+<=X^])?\((.+)\)$`)

func parseAnchor(key string) (anchor, name string) {
	if parts := anchorPattern.FindStringSubmatch(strings.TrimSpace(key)); parts != nil {
		return parts[1], parts[2]
	}
	return noAnchor, key
}

// hasAnchor reports whether a document has one of some anchors, at any depth.
func hasAnchor(content any, anchors ...string) bool {
	switch content := content.(type) {
	case []any:
		return slices.ContainsFunc(content, func(item any) bool { return hasAnchor(item, anchors...) })
	case map[string]any:
		for key, inner := range content {
			if anchor, _ := parseAnchor(key); slices.Contains(anchors, anchor) || hasAnchor(inner, anchors...) {
				return true
			}
		}
	}
	return false
}

// match is the result of a pattern. When neither yes nor no holds, a condition has made Kyverno skip it.
type match struct {
	answer
	// global holds when a global anchor is why. Such a skip also ends the maps around it, up to the nearest list.
	global expr
}

func matchOf(holds expr) match { return match{answer{holds, not(holds)}, never} }

// pattern compares a value, which may be null, with a marked pattern.
func (t *translator) pattern(v value, pattern any) match {
	if !t.step() {
		return matchOf(never)
	}
	switch pattern := pattern.(type) {
	case map[string]any:
		return t.mapPattern(v, pattern)
	case []any:
		list := t.narrow(v, listType)
		return matchOf(list.present).then(t.listPattern(list.bare(), pattern))
	}
	return matchOf(t.scalarPattern(v, pattern))
}

// then goes on to another part of a pattern if this one passes.
func (m match) then(next match) match {
	return match{m.andThen(next.answer), or(m.global, and(m.yes, next.global))}
}

// ifPresent is pattern for a value that passes if it is not there.
func (t *translator) ifPresent(v value, pattern any) match {
	isTyped := v.types&(v.types-1) == 0
	switch pattern := pattern.(type) {
	case map[string]any:
		// A missing map has none of the keys, so the guards of its optional keys are enough.
		if isTyped && v.types == mapType && !hasRequiredKey(pattern) && !hasAnchor(pattern, conditionAnchor, globalAnchor) {
			return t.keysPattern(v, pattern)
		}
	case []any:
		if v.types == listType && len(pattern) > 0 {
			return t.listPattern(v, pattern)
		}
	default:
		if isTyped && v.types != listType {
			return matchOf(t.test(v, func(v value) expr { return or(truth(v.types == nullType), t.scalarPattern(v, pattern)) }))
		}
	}
	m := t.pattern(v.bare(), pattern)
	return match{answer{implies(v.present, m.yes), and(v.present, m.no)}, and(v.present, m.global)}
}

func hasRequiredKey(pattern map[string]any) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(pattern)), func(key string) bool {
		anchor, _ := parseAnchor(key)
		return anchor == noAnchor || anchor == addIfAbsentAnchor
	})
}

func (t *translator) mapPattern(v value, pattern map[string]any) match {
	// Where a missing map would fail on its keys anyway, they need no guard before them.
	if v.choice == nil && v.types.has(mapType) && (!v.present.isTrue() || v.types != mapType) && t.keysPattern(constant(map[string]any{}), pattern).no.isTrue() {
		return t.keysPattern(v, pattern)
	}
	v = t.narrow(v, mapType)
	return matchOf(v.present).then(t.keysPattern(v.bare(), pattern))
}

// keysPattern takes the keys in Kyverno's order, since that decides between a failure and a skip.
func (t *translator) keysPattern(v value, pattern map[string]any) match {
	conditions, checks := always, matchOf(always)
	anyPasses, anySkips := never, never
	var anchored, others []string
	for _, key := range slices.Sorted(maps.Keys(pattern)) {
		switch anchor, _ := parseAnchor(key); {
		case anchor == conditionAnchor:
			conditions, anyPasses = and(conditions, t.keyPattern(v, key, pattern[key]).yes), always
		case anchor == equalityAnchor || anchor == existenceAnchor || anchor == negationAnchor:
			m := t.keyPattern(v, key, pattern[key])
			checks.no, checks.global = or(checks.no, and(not(checks.global), m.no)), or(checks.global, m.global)
			anyPasses = or(anyPasses, m.yes)
			if !m.neverFails() {
				anySkips = or(anySkips, and(not(m.yes), not(m.no)))
			}
		case anchor == globalAnchor || hasAnchor(pattern[key], conditionAnchor, globalAnchor, equalityAnchor, existenceAnchor, negationAnchor):
			anchored = slices.Insert(anchored, 0, key)
		default:
			others = append(others, key)
		}
	}
	checks = match{answer{and(not(checks.no), not(checks.global), implies(anySkips, anyPasses)), checks.no}, never}
	result := match{answer{conditions, never}, never}.then(checks)
	for _, key := range slices.Concat(anchored, others) {
		result = result.then(t.keyPattern(v, key, pattern[key]))
	}
	return result
}

func (t *translator) keyPattern(v value, key string, pattern any) match {
	defer t.at(".%s", t.unmarked(key))()
	anchor, name := parseAnchor(key)
	if anchor == addIfAbsentAnchor {
		anchor, name = noAnchor, key
	}
	if hasWildcard(name) && (v.name == "labels" || v.name == "annotations") {
		return t.wildcardKeyPattern(v, anchor, name, pattern)
	}
	inner := t.member(v, t.interpolate(name), anchor != noAnchor)
	switch anchor {
	case negationAnchor:
		return matchOf(not(inner.present))
	case equalityAnchor:
		return t.ifPresent(inner, pattern)
	case conditionAnchor:
		if t.pattern(null, pattern).yes.isFalse() {
			return t.pattern(inner, pattern)
		}
		return matchOf(and(inner.present, t.pattern(inner.bare(), pattern).yes))
	case globalAnchor:
		holds := t.ifPresent(inner, pattern).yes
		return match{answer{holds, never}, not(holds)}
	case existenceAnchor:
		return matchOf(implies(inner.present, t.existencePattern(t.narrow(inner.bare(), listType), pattern)))
	}
	if pattern == "*" {
		return matchOf(t.narrow(inner, notNull).present)
	}
	return t.pattern(inner, pattern)
}

// wildcardKeyPattern judges every label or annotation whose key matches. Kyverno judges one of them, by chance.
func (t *translator) wildcardKeyPattern(v value, anchor, name string, pattern any) match {
	matching := t.project(t.entries(v), func(pair value) (expr, value) {
		return t.wildcard(pair.items[0], t.interpolate(name)), pair.items[1]
	})
	isThere, passes := t.truthy(matching), t.all(matching, func(content value) expr { return t.scalarPattern(content, pattern) })
	switch anchor {
	case negationAnchor:
		return matchOf(not(isThere))
	case equalityAnchor:
		return matchOf(passes)
	case globalAnchor:
		return match{answer{passes, never}, not(passes)}
	}
	return matchOf(and(or(isThere, and(truth(anchor == noAnchor && pattern != "*"), t.scalarPattern(null, pattern))), passes))
}

func (t *translator) existencePattern(list value, pattern any) expr {
	wanted, isList := pattern.([]any)
	if !isList {
		return t.refuse("an existence anchor needs a list").code
	}
	return and(list.present, and(each(wanted, func(pattern any) expr {
		return t.exists(list, func(item value) expr { return t.pattern(item, pattern).yes })
	})...))
}

// listPattern holds every item to the first of the pattern's. It passes for null.
func (t *translator) listPattern(list value, pattern []any) match {
	if len(pattern) == 0 {
		return matchOf(never)
	}
	defer t.at("[0]")()
	if _, isNested := pattern[0].([]any); isNested {
		return matchOf(t.unsupported("a pattern for lists within a list").code)
	}
	maySkip := false
	fails := t.exists(list, func(item value) expr {
		if _, isMap := pattern[0].(map[string]any); !isMap {
			return not(t.singlePattern(item, pattern[0]))
		}
		m := t.pattern(item, pattern[0])
		maySkip = maySkip || !m.neverFails()
		return m.no
	})
	m := matchOf(not(fails))
	if maySkip {
		m.yes = and(m.yes, implies(t.truthy(list), t.exists(list, func(item value) expr { return t.pattern(item, pattern[0]).yes })))
	}
	return m
}

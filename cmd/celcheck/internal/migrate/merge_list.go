package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/celgate/celgate/policies/kinds"
)

// mergeKeys reports whether the items of a list are merged, and by which fields. Kyverno replaces any list in a custom kind.
func (t *translator) mergeKeys(names []string) (keys []string, merges bool) {
	for i, kind := range t.kinds {
		own, ownMerges := listStrategy(kind, names)
		if kind == nil || i > 0 && merges != ownMerges {
			t.unsupported("a list in a patch for kinds that may merge it differently")
		}
		keys, merges = own, ownMerges
	}
	return keys, merges
}

func listStrategy(kind *kinds.Kind, names []string) (keys []string, merges bool) {
	if kind == nil {
		return nil, false
	}
	typed, err := scheme.Scheme.New(kind.GroupVersionKind)
	if err != nil {
		return nil, false
	}
	var lookup strategicpatch.LookupPatchMeta
	var meta strategicpatch.PatchMeta
	lookup, _ = strategicpatch.NewPatchMetaFromStruct(typed)
	field := kind.Type()
	for _, name := range names {
		field, _ = field.Field(name)
		if field.Category() == kinds.List {
			field = field.Element()
			lookup, meta, err = lookup.LookupPatchMetadataForSlice(name)
		} else {
			lookup, meta, err = lookup.LookupPatchMetadataForStruct(name)
		}
		if err != nil {
			return nil, false
		}
	}
	if meta.GetPatchMergeKey() != "" {
		// These lists have a second key, which a patch need not give.
		keys = []string{meta.GetPatchMergeKey(), "protocol", "whenUnsatisfiable"}
	}
	return keys, slices.Contains(meta.GetPatchStrategies(), "merge")
}

// mergeList changes the items that are there, and then puts the new ones first, as Kyverno does.
func (t *translator) mergeList(at target, overlay []any) (steps []step) {
	content, _ := written(overlay, false).([]any)
	hasPatches := slices.ContainsFunc(overlay, func(item any) bool {
		return isAnchored(item) && !hasAnchor(item, globalAnchor) && written(item, false) != nil
	})
	if content == nil && !hasPatches {
		return nil
	}
	keys, merges := t.mergeKeys(at.names)
	switch {
	case hasPatches && (len(keys) == 0 || keys[0] != "name"):
		t.unsupported("an anchor in a list whose items are not merged by name")
		return nil
	case !merges:
		s := t.add(always, at.path, t.build(content))
		s.repeatable = true
		return []step{s}
	case len(content) > 0:
		steps = append(steps, t.makeParent(at.value, at.path, emptyValues[listType]))
	}
	var insertions []step
	for i, item := range overlay {
		leave := t.at("[%d]", i)
		fields, _ := item.(map[string]any)
		if !isAnchored(item) && written(item, false) != nil {
			changes, isThere := t.mergeItem(at, fields, func(element value) expr { return t.hasKeys(element, item, keys) })
			s := t.add(not(isThere), at.path.to(constant("0")), t.build(written(item, false)))
			s.repeatable, s.inserts = true, true
			steps, insertions = append(steps, changes...), slices.Insert(insertions, 0, s)
		} else if !hasAnchor(item, globalAnchor) {
			changes, _ := t.mergeItem(at, fields, func(element value) expr { return and(t.mergeConditions(element, fields)) })
			steps = append(steps, changes...)
		}
		leave()
	}
	if !slices.ContainsFunc(insertions, func(s step) bool { return !s.when.isFalse() }) {
		steps = slices.DeleteFunc(steps, func(s step) bool { return s.makesParent && s.patch.is(t.makeParent(at.value, at.path, []any{}).patch) })
	}
	return append(steps, insertions...)
}

func (t *translator) hasKeys(element value, item any, keys []string) expr {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return t.equal(element, t.build(item))
	}
	if len(keys) == 0 || fields[keys[0]] == nil {
		return t.refuse("an item of this list lacks the field by which it is merged").code
	}
	return and(each(keys, func(key string) expr {
		if fields[key] == nil {
			return always
		}
		return t.equal(t.field(element, key), t.build(fields[key]))
	})...)
}

// mergeItem merges into each item of a list that passes a test. It also gives whether there is one.
func (t *translator) mergeItem(list target, overlay map[string]any, selects func(element value) expr) (steps []step, isThere expr) {
	keys, _ := t.mergeKeys(list.names)
	changes := maps.Clone(overlay)
	if len(keys) > 0 {
		delete(changes, keys[0])
	}
	into := func(index, element value) []step {
		return t.mergeMap(target{element, list.path.to(index), list.names}, changes)
	}
	// An item that is chosen by the name of the element of a foreach over this list is that element.
	for _, key := range []string{"name", "(name)"} {
		name, _ := overlay[key].(string)
		if v, isVariable := t.wholeHole(name); isVariable && (key != "name" || !isAnchored(overlay)) {
			for i := range t.scope.depth {
				index, element := t.scope.names["elementIndex"+strconv.Itoa(i)](), t.scope.names["element"+strconv.Itoa(i)]()
				_, isOfList := t.scope.elements[t.code(list.bare()).index(index.code).text]
				if isOfList && v.code.is(t.field(element, "name").code) {
					return under(selects(element), into(index, element)), always
				}
			}
		}
	}
	items := t.narrow(list.value, listType)
	if len(changes) == 0 {
		return nil, t.exists(items, selects)
	}
	if !isAnchored(overlay) {
		// A key chooses at most one item, so its index does for a loop.
		chosen := t.project(items, func(element value) (expr, value) { return always, boolean(selects(element)) })
		name, _ := overlay["name"].(string)
		index := t.named(cmp.Or(t.unmarked(name), singular(list.name))+"-index", t.code(t.orEmpty(chosen)).call("indexOf", always))
		isThere = relate(index, ">=", atom("0"))
		return under(isThere, into(computed(shape{types: numberType}, index), computed(items.item(), t.code(t.orEmpty(items)).index(index)))), isThere
	}
	whole, index, element, release := t.indexed(items)
	defer release()
	for _, s := range into(index, element) {
		s.loops = append([]stepLoop{{list: whole, where: selects(element), index: index.code.text, item: element.code.text}}, s.loops...)
		steps = append(steps, s)
	}
	return steps, t.exists(items, selects)
}

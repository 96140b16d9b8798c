package migrate

import (
	"maps"
	"regexp"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
)

// change is what a mutate rule, or an entry of its foreach, does to an object.
type change struct {
	PatchStrategicMerge any          `json:"patchStrategicMerge"`
	PatchesJSON6902     string       `json:"patchesJson6902"`
	ForEach             []changeEach `json:"foreach"`
}

type changeEach struct {
	iteration
	change
	Order string `json:"order"`
}

// refusal ends an expression with an error, where Kyverno's rule ends with one. CEL has no other way to raise it.
var refusal = atom("{}").index(quote("a value that this policy needs"))

// mutateRule makes a mutation of each entry of a foreach, since each sees the changes of those before it.
func (t *translator) mutateRule(c *conversion, r *rule) {
	t.requirePreconditions(c, r)
	if c.autogen != "" {
		// A Deployment does not recognise a ReplicaSet whose template was changed. Its Pods are changed anyway.
		owners := t.field(t.field(t.resourceValue("object"), "metadata"), "ownerReferences")
		c.require("not-a-deployments-own", implies(t.isAny(t.kindName(), []string{"ReplicaSet"}), not(owners.present)))
	}
	defer t.at(".mutate")()
	mutate := func(translate func() (expr, []step)) {
		var patch expr
		valid := t.requiring(func() {
			applies, steps := translate()
			patch = ternary(applies, patchCode(steps), listOf())
		})
		c.mutating.Mutations = append(c.mutating.Mutations, v1.Mutation{
			PatchType: v1.PatchTypeJSONPatch, JSONPatch: &v1.JSONPatch{Expression: format(ternary(valid, patch, refusal))},
		})
	}
	entries := r.Mutate.ForEach
	if len(entries) > 1 && slices.ContainsFunc(r.Context, func(e contextEntry) bool { return contains(e, "request.object") && contains(entries[1:], e.Name) }) {
		mutate(func() (expr, []step) { return always, t.changeAtOnce(entries) })
		return
	}
	for i, entry := range entries {
		mutate(func() (expr, []step) { return always, t.changeEach(i, entry) })
	}
	if entries == nil {
		mutate(func() (expr, []step) { return t.change(r.Mutate.change) })
	}
}

// change gives the steps, and the condition of them all.
func (t *translator) change(c change) (expr, []step) {
	switch {
	case c.ForEach != nil:
		return always, t.changeAtOnce(c.ForEach)
	case c.PatchStrategicMerge != nil:
		return t.strategicMerge(c.PatchStrategicMerge)
	case c.PatchesJSON6902 == "":
		t.refuse("it has no patchStrategicMerge, patchesJson6902 or foreach")
	}
	return always, t.jsonPatch(c.PatchesJSON6902)
}

// writtenField is the last field in the constant start of a step's path.
var writtenField = regexp.MustCompile(`^'(?:/[^/']*)*?/([^/'\d-][^/']*)(?:/[\d-]*)?'`)

// changeAtOnce makes one patch of several entries. That is for those within another, and those that read a variable
// which Kyverno computes only once. All then see the object as it was, so none may read what an earlier one writes.
func (t *translator) changeAtOnce(entries []changeEach) (steps []step) {
	for i, entry := range entries {
		for _, earlier := range steps {
			if field := writtenField.FindStringSubmatch(earlier.path); field == nil || contains(entry, field[1]) {
				t.unsupported("an entry of foreach that needs both the object as it was and the changes of an earlier entry")
			}
		}
		steps = append(steps, t.changeEach(i, entry)...)
	}
	return steps
}

func (t *translator) changeEach(number int, entry changeEach) []step {
	defer t.at(".foreach[%d]", number)()
	list := t.elements(entry.List)
	t.required = and(t.required, list.valid, list.found)
	if list = list.settled(); list.present.isFalse() {
		return nil
	}
	whole, index, element, release := t.indexed(list)
	defer release()
	defer t.enter(entry.iteration, element, index)()
	if list.loops == nil {
		t.scope.elements = maps.Collect(maps.All(t.scope.elements))
		t.scope.elements[t.code(list.bare()).index(index.code).text] = element
	}
	applies := t.conditions(".preconditions", entry.Preconditions)
	var steps []step
	var own expr
	valid := t.requiring(func() { own, steps = t.change(entry.change) })
	l := stepLoop{list: whole, where: and(applies.yes, own), index: index.code.text, item: element.code.text}
	fails := not(or(applies.no, and(applies.yes, valid)))
	t.required = and(t.required, not(exists(whole, l.variables(fails), fails)))

	// Kyverno merges from the last element to the first. The order shows only where the elements write to one place.
	isDescending := entry.Order == "Descending" || entry.Order == "" && entry.PatchStrategicMerge != nil
	var repeated []step
	for _, s := range steps {
		l.reversed = isDescending
		if entry.PatchStrategicMerge != nil {
			l.reversed = isDescending != s.firstWins && (s.inserts || !mentions(s.path, l.index, l.item) && len(s.loops) == 0)
		} else if s.inserts && !isDescending {
			t.unsupported("a foreach that adds or removes items by index in ascending order")
		}
		repeated = append(repeated, inLoop(l, []step{s})...)
	}
	if entry.PatchStrategicMerge == nil {
		// The parents that all elements share come first, so that the other steps stay together for each element.
		isShared := func(s step) bool { return len(s.loops) == 0 }
		own := slices.DeleteFunc(slices.Clone(repeated), isShared)
		repeated = append(slices.DeleteFunc(repeated, func(s step) bool { return !isShared(s) }), each(own, func(s step) step {
			s.inserts = false
			return s
		})...)
	}
	return repeated
}

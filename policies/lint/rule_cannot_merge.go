package lint

import (
	"strings"

	"github.com/celgate/celgate/policies/kinds"
)

// cannotMerge finds an ApplyConfiguration that kube-apiserver refuses for every object.
func cannotMerge(g *group) []advice { return g.unmergeable }

func (w *walker) isMerging() bool {
	return w.body != nil && strings.Contains(w.field, "applyConfiguration")
}

func (w *walker) checkAtomic(t destination, at place) {
	if !w.isMerging() {
		return
	}
	if atomic, _ := w.body.Merging(t.names); atomic {
		w.unmergeable = append(w.unmergeable, adviceAt(at, "%s is atomic, and an ApplyConfiguration may not touch it; use a JSONPatch", w.describe(t.path)))
	}
}

func (w *walker) checkMergeKeys(t destination, item entry) {
	if !w.isMerging() || !strings.HasSuffix(t.path, "[]") {
		return
	}
	_, keys := w.body.Merging(t.names)
	for _, key := range keys {
		if _, given := item.entries[key]; !given {
			w.unmergeable = append(w.unmergeable, adviceAt(item.at,
				"the items of %s merge by %s, which this one lacks; to change every item, map() over the list", strings.TrimSuffix(t.path, "[]"), key))
		}
	}
}

// checkTypeName leaves a misspelt name to unknownField.
func (w *walker) checkTypeName(t destination, v entry) {
	wanted := strings.Join(append([]string{"Object"}, t.names...), ".")
	if !w.isMerging() || !within(v.typeName, "Object") || v.typeName == wanted || t.Category() == kinds.Unknown {
		return
	}
	named := w.objectType
	for _, part := range strings.Split(v.typeName, ".")[1:] {
		child, presence := named.Field(part)
		if presence == kinds.Never && didYouMean(part, named.FieldNames(), "") != "" {
			return
		}
		if named = child; named.Category() == kinds.List {
			named = named.Element()
		}
	}
	w.unmergeable = append(w.unmergeable, adviceAt(v.at, "an initializer is named after its place; write %s in place of %s", wanted, v.typeName))
}

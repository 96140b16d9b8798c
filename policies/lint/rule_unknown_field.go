package lint

import (
	"fmt"
	"strings"

	"github.com/celgate/celgate/policies/kinds"
)

// unknownField finds a field that none of the kinds reaching that place has. Reading it is an error,
// and has() or ?. on it silently turns a check off. It also finds a plain read of a field that only some of them have.
func unknownField(g *group) []advice {
	return append(g.unknownFields.advice(), g.riskAdvice(foreignField)...)
}

// lookUp is Type.Field, and notes the outcome.
func (w *walker) lookUp(parent string, t kinds.Type, name string, at place) (kinds.Type, kinds.Presence) {
	child, presence := t.Field(name)
	if presence != kinds.Never {
		w.unknownFields.clear(at)
	} else if _, judged := w.unknownFields[at]; !judged {
		w.unknownFields.propose(at, w.describeUnknown(parent, t, name))
	}
	return child, presence
}

func (w *walker) describeUnknown(parent string, t kinds.Type, name string) string {
	switch category := t.Category(); category {
	case kinds.Record:
		fix := didYouMean(name, t.FieldNames(), "")
		if fix == "" {
			fix = whereElse(t, name)
		}
		return fmt.Sprintf("%s has no field %q; %s", w.describe(parent), name, fix)
	case kinds.List:
		if isSize(name) {
			return fmt.Sprintf("%s is a list, so it has no field %q; write .size()", w.describe(parent), name)
		}
		return fmt.Sprintf("%s is a list, so it has no field %q; use an index, all() or exists() to reach its items", w.describe(parent), name)
	default:
		fix := "use the value itself"
		if isSize(name) {
			fix = "write .size()"
		} else if strings.Contains(w.source, "JSONPatch") && strings.Contains(w.source, "/"+name) {
			fix = "write a / within a key as ~1, or use jsonpatch.escapeKey()"
		}
		return fmt.Sprintf("%s is %s, so it has no field %q; %s", w.describe(parent), category, name, fix)
	}
}

func isSize(name string) bool {
	return name == "length" || name == "size" || name == "len" || name == "count"
}

// checkStringData finds a read of a field that is in a Secret's schema, but that no policy ever sees.
func (w *walker) checkStringData(parent, name string, at place) {
	if name == "stringData" && w.isSecret(parent) {
		w.unknownFields[at] = `kube-apiserver moves stringData into data, in base64, before any policy runs; did you mean "data"?`
	}
}

// whereElse looks for the field a few levels down, as a Deployment has containers below template.spec.
func whereElse(t kinds.Type, name string) string {
	level := []destination{{Type: t}}
	for range 4 {
		var next []destination
		for _, parent := range level {
			for _, field := range parent.FieldNames() {
				if field == name {
					return fmt.Sprintf("did you mean %q?", parent.path+name)
				}
				if child, _ := parent.Field(field); child.Category() == kinds.Record && field != "status" {
					next = append(next, destination{path: parent.path + field + ".", Type: child})
				}
			}
		}
		level = next
	}
	return "correct the name, or match a kind that has it"
}

// describe names a path along with the kind that it was looked up in.
func (w *walker) describe(path string) string {
	switch {
	case within(path, "params"):
		return fmt.Sprintf("%s (%s)", path, w.policy.ParamKind.Kind)
	case w.body != nil && (within(path, "object") || strings.HasPrefix(path, "oldObject")):
		return fmt.Sprintf("%s (%s)", path, w.body.Kind)
	}
	return path
}

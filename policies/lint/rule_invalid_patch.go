package lint

import (
	"maps"
	"slices"
	"strings"
)

// invalidPatch finds a JSON patch operation that applies to no object.
func invalidPatch(g *group) []advice { return g.invalidPatches }

// patchOperations has the field that each operation needs beside its path.
var patchOperations = map[string]string{"add": "value", "replace": "value", "test": "value", "copy": "from", "move": "from", "remove": "path"}

func (w *walker) checkPatch(at place, fields map[string]entry) {
	report := func(at place, format string, args ...any) {
		w.invalidPatches = append(w.invalidPatches, adviceAt(at, format, args...))
	}
	operation, known := fields["op"].text()
	for _, name := range []string{"op", "path", patchOperations[operation]} {
		if _, given := fields[name]; !given && name != "" {
			report(at, "this patch needs the field %s", name)
		}
	}
	if names := slices.Sorted(maps.Keys(patchOperations)); known && patchOperations[operation] == "" {
		report(fields["op"].at, "%q is no operation; %s", operation, didYouMean(operation, names, "use one of "+strings.Join(names, ", ")))
	}
	for _, name := range []string{"path", "from"} {
		pointer := fields[name].asTemplate()
		switch {
		case pointer == "" || strings.HasPrefix(pointer, gap):
		case pointer[0] != '/':
			report(fields[name].at, "a path is a JSON pointer, and starts with /; did you mean %q?",
				"/"+strings.NewReplacer(".", "/", gap, "...").Replace(strings.TrimPrefix(pointer, "object.")))
		case strings.HasSuffix(pointer, "/-") && (name == "from" || operation == "replace" || operation == "remove" || operation == "test"):
			report(fields[name].at, "- is the place after the last item, where one can only add; give an index")
		case strings.Contains(pointer, "/*/") || strings.HasSuffix(pointer, "/*"):
			report(fields[name].at, "a path has no wildcards; make a patch for each index, with transformList()")
		}
	}
	w.checkListValue(fields["value"])
}

// checkListValue finds the value on which the plugin of kube-apiserver panics before 1.37. celgate applies it.
func (w *walker) checkListValue(v entry) {
	if w.policy.Native && w.catalog.version.Minor() < 37 && slices.ContainsFunc(v.items, func(item value) bool { return item.typeName != "" }) {
		w.invalidPatches = append(w.invalidPatches, adviceAt(v.at, "kube-apiserver %s fails on a list of Object initializers; write the items as maps", w.catalog.version))
	}
}

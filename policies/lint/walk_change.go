package lint

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// change is a write of a mutation.
type change struct {
	at   place
	path string
	// shifts is set when it inserts or removes an item of the list at path.
	shifts bool
	// grows is set when the new value is computed from the old.
	grows bool
	// constant is set when the new value is.
	constant bool
}

// destination is a part of the object that a mutation writes.
type destination struct {
	path string
	kinds.Type
	// names are the fields and keys on the way.
	names []string
	// lacking is the innermost part of the way, itself included, that the object may not have.
	lacking string
}

// initializer follows Object{...}, Object.spec{...} and JSONPatch{...}.
func (w *walker) initializer(e ast.Expr) value {
	result := value{entries: map[string]entry{}}
	for _, f := range e.AsStruct().Fields() {
		v, name := w.eval(f.AsStructField().Value()), f.AsStructField().Name()
		result = result.after(v.effects)
		at := w.nameBefore(f.ID(), name)
		if e.AsStruct().TypeName() == "JSONPatch" { // What can be wrong is the value.
			at = w.at(leftmost(f.AsStructField().Value()).ID())
		}
		result.entries[name] = entry{v.pure(), at}
	}
	switch name := e.AsStruct().TypeName(); {
	case w.policy.Phase == policies.Generating: // Its Object is not the one in the request.
		return result
	case name == "JSONPatch":
		w.checkPatch(w.nameBefore(e.ID(), name), result.entries)
		result = result.after(w.patch(result.entries))
	case within(name, "Object"):
		t := w.namedDestination(name, w.nameBefore(e.ID(), name))
		w.checkMergeKeys(t, entry{result, w.nameBefore(e.ID(), name)})
		w.write(t, entry{result, w.at(e.ID())})
	}
	return value{typeName: e.AsStruct().TypeName(), effects: result.effects}
}

// leftmost is the operand with which a chain of + begins.
func leftmost(e ast.Expr) ast.Expr {
	if e.AsCall().FunctionName() == operators.Add {
		return leftmost(e.AsCall().Args()[0])
	}
	return e
}

// namedDestination resolves a type name such as Object.spec.containers, which stands for an item of that list.
func (w *walker) namedDestination(name string, at place) destination {
	t := destination{path: "object", Type: w.objectType}
	at.offset += len("Object.")
	for _, part := range strings.Split(name, ".")[1:] {
		// The field that holds this initializer is checked where it is named; a type name may be freer.
		child, presence := t.Field(part)
		if presence == kinds.Never && didYouMean(part, t.FieldNames(), "") != "" {
			w.lookUp(t.path, t.Type, part, at)
		}
		t = destination{path: fieldPath(t.path, part), Type: child, names: append(t.names, part)}
		if t.Category() == kinds.List {
			t = t.item()
		}
		at.offset += len(part) + 1
	}
	return t
}

func (t destination) item() destination {
	return destination{path: itemPath(t.path), Type: t.Element(), names: t.names}
}

func (w *walker) child(t destination, name string, at place) destination {
	childType, presence := w.lookUp(t.path, t.Type, name, at)
	child := destination{fieldPath(t.path, name), childType, append(slices.Clip(t.names), name), t.lacking}
	if w.mayLack(child.path, presence) {
		child.lacking = child.path
	}
	return child
}

// write checks a value against the type of its destination, and notes the changes.
func (w *walker) write(t destination, v entry) {
	w.spend(1)
	w.checkWrite(t, v)
	w.checkWrittenValue(t, v)
	w.checkTypeName(t, v)
	for _, name := range slices.Sorted(maps.Keys(v.entries)) {
		child := w.child(t, name, v.entries[name].at)
		w.checkAtomic(child, v.entries[name].at)
		w.write(child, v.entries[name])
	}
	if t.Category() == kinds.List {
		for _, item := range v.items {
			w.write(t.item(), entry{item, v.at})
		}
	}
	// Any other value is written by its parts, or by an initializer that has noted its own changes.
	if category := t.Category(); v.grownFrom.Has(t.path) || category != kinds.Record && len(v.entries) == 0 {
		w.changes = append(w.changes, change{at: v.at, path: t.path, grows: v.grownFrom.Has(t.path), constant: v.constant != nil})
	}
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// patch notes the changes of one operation, and gives the risk that it does not apply.
func (w *walker) patch(fields map[string]entry) effects {
	operation, _ := fields["op"].text()
	if from, ok := fields["from"]; ok {
		w.pointer(from)
	}
	t, parent, list := w.pointer(fields["path"])
	risks := w.parentRisk(operation, t, parent, fields["path"].at)
	switch {
	case t.path == "":
	case operation == "test":
		w.tested = union(w.tested, sets.New(t.path))
	case list != "" && operation != "replace":
		w.changes = append(w.changes, change{at: fields["path"].at, path: list, shifts: true})
	case operation == "remove":
		w.changes = append(w.changes, change{at: fields["path"].at, path: t.path})
	}
	if written, ok := fields["value"]; ok && t.path != "" && operation != "test" {
		w.write(t, written)
	}
	return risks
}

// pointer resolves a JSON pointer as far as it is constant. list is the path of the list, if it ends in an item.
func (w *walker) pointer(pointer entry) (t, parent destination, list string) {
	rest, absolute := strings.CutPrefix(pointer.asTemplate(), "/")
	if !absolute {
		return destination{}, destination{}, ""
	}
	t = destination{path: "object", Type: w.objectType}
	at := pointer.at
	for segment := range strings.SplitSeq(rest, "/") {
		if at.field == w.field { // It may be spelt in a variable.
			at.offset += strings.Index(w.source[at.offset:], "/"+segment) + 1
		}
		_, err := strconv.Atoi(segment)
		parent, list = t, ""
		switch category, computed := t.Category(), strings.Contains(segment, gap); {
		case segment == "-" && category == kinds.Unknown, category == kinds.List && (segment == "-" || err == nil || computed):
			t, list = t.item(), t.path
		case computed && category == kinds.Map:
			t = t.item()
		case computed:
			return destination{}, destination{}, ""
		default:
			t = w.child(t, unescapePointer.Replace(segment), at)
		}
	}
	return t, parent, list
}

// changedPaths exist once the mutations so far have run, along with all that encloses them.
func (w *walker) changedPaths() paths {
	changed := paths{}
	for _, c := range w.changes {
		changed.Insert(c.path)
		for i, r := range c.path {
			if r == '.' || r == '[' {
				changed.Insert(c.path[:i])
			}
		}
	}
	return changed
}

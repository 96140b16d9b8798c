package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// typeMismatch finds a field that is compared with, used as or set to a type that its schema rules out.
// The compiler cannot, because to it an object may hold anything.
func typeMismatch(g *group) []advice { return g.mismatches.advice() }

var stringFunctions = sets.New(
	"contains", "endsWith", "find", "findAll", "isQuantity", "lowerAscii", "matches", "quantity", "replace", "split",
	"startsWith", "substring", "trim", "upperAscii")

func (w *walker) checkArguments(e ast.Expr, args []value) {
	switch name := e.AsCall().FunctionName(); name {
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals, "int", "double":
		if path := quantityAmong(args); path != "" {
			w.mismatches.propose(w.at(e.ID()), fmt.Sprintf("%s is text such as 500m or 1Gi, which neither sorts nor converts as a number; use quantity(), and its isLessThan() or compareTo()", path))
		} else if len(args) == 2 {
			w.checkComparison(w.at(e.ID()), args[0], args[1])
		}
	case operators.Equals, operators.NotEquals:
		w.checkComparison(w.at(e.ID()), args[0], args[1])
	case operators.Add:
		w.checkSum(w.at(e.ID()), args[0], args[1])
	case operators.In:
		switch {
		case args[1].literal && len(args[1].items) > 0:
			w.checkComparison(w.at(e.ID()), args[0], args[1].items[0])
		case args[1].category() == kinds.List:
			w.checkComparison(w.at(e.ID()), args[0], args[1].element())
		default:
			w.expect(w.at(e.ID()), args[1], "the operator in needs a list or a map; use contains(), or split() it first", kinds.Map, kinds.Record)
		}
	default:
		if stringFunctions.Has(name) {
			fix := "convert it with string()"
			if category := args[0].category(); category == kinds.List || category == kinds.Map {
				fix = "use the operator in, or exists()"
			}
			w.expect(w.nameBefore(e.ID(), name), args[0], name+"() needs a string; "+fix, kinds.String)
		}
	}
}

// quantityAmong gives the path of a value that is a quantity of CPU or memory, or "". A count, as of GPUs, is a plain number.
func quantityAmong(args []value) string {
	for _, arg := range args {
		for _, path := range sets.List(arg.sourcePaths()) {
			if arg.sources[path].IsQuantity() && (strings.HasSuffix(path, "cpu") || strings.HasSuffix(path, "memory") || strings.HasSuffix(path, "storage")) {
				return path
			}
		}
	}
	return ""
}

func (w *walker) checkComparison(at place, a, b value) {
	if len(a.sources) == 0 {
		a, b = b, a
	}
	fix := "compare values of one type"
	if a.category() == kinds.String && b.category() == kinds.Number {
		fix = "convert it with int() or quantity(), or quote the number"
	}
	w.expect(at, a, fmt.Sprintf("it is compared with %s; %s", b.category(), fix), alike(b.category())...)
}

func (w *walker) checkSum(at place, a, b value) {
	if len(a.sources) == 0 || len(b.sources) > 0 && a.category() == kinds.String {
		a, b = b, a
	}
	fix := "convert it with string()"
	if a.category() == kinds.List {
		fix = "use join()"
	} else if b.category() != kinds.String {
		fix = "add values of one type"
	}
	if strings.HasSuffix(w.field, "messageExpression") {
		fix = "the messageExpression always fails, and the plain message is shown; " + fix
	}
	w.expect(at, a, fmt.Sprintf("it is added to %s; %s", b.category(), fix), alike(b.category())...)
}

func (w *walker) checkLoop(e ast.Expr, over value) {
	name := e.AsCall().FunctionName()
	w.expect(w.nameBefore(e.ID(), name), over, name+"() needs a list or a map; test the value itself", kinds.List, kinds.Map, kinds.Record)
}

func (w *walker) checkWrite(t destination, v entry) {
	if !v.isConstant() || v.category() == kinds.Number && t.IsQuantity() {
		return
	}
	field := value{sources: map[string]kinds.Type{t.path: t.Type}}
	w.expect(v.at, field, fmt.Sprintf("it is set to %s; write %s", v.category(), t.Category()), alike(v.category())...)
}

// alike lists the categories that CEL takes for the same as c, and none when c may be anything.
func alike(c kinds.Category) []kinds.Category {
	switch c {
	case kinds.Unknown:
		return nil
	case kinds.Map, kinds.Record:
		return []kinds.Category{kinds.Map, kinds.Record}
	}
	return []kinds.Category{c}
}

func (w *walker) expect(at place, v value, complaint string, wanted ...kinds.Category) {
	if got := v.category(); got == kinds.Unknown || len(wanted) == 0 || len(v.sources) == 0 || slices.Contains(wanted, got) {
		w.mismatches.clear(at)
	} else {
		w.mismatches.propose(at, fmt.Sprintf("%s is %s, but %s", w.describe(sets.List(v.sourcePaths())[0]), got, complaint))
	}
}

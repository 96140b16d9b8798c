package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// unknownValue finds a field that is compared with, or set to, a string that it never has. Case counts.
func unknownValue(g *group) []advice { return g.unknownValues.advice() }

func (w *walker) checkValues(function string, args []ast.Expr, values []value) {
	switch function {
	case operators.Equals, operators.NotEquals:
		for i := range args {
			if args[i].Kind() == ast.LiteralKind {
				w.checkValue(w.at(args[i].ID()), values[1-i], values[i], nil)
			}
		}
	case operators.In:
		if args[0].Kind() == ast.LiteralKind {
			w.checkValue(w.at(args[0].ID()), values[1].element(), values[0], nil)
		}
		for i, item := range args[1].AsList().Elements() {
			if item.Kind() == ast.LiteralKind && i < len(values[1].items) {
				w.checkValue(w.at(item.ID()), values[0], values[1].items[i], values[1].element().fallbacks)
			}
		}
	}
}

func (w *walker) checkWrittenValue(t destination, v entry) {
	if t.Enum() != nil {
		w.checkValue(v.at, value{sources: map[string]kinds.Type{t.path: t.Type}}, v.value, nil)
	}
}

// checkValue stays silent when the right spelling is beside the wrong one, which is then only caution.
func (w *walker) checkValue(at place, field, literal value, beside sets.Set[string]) {
	written, isText := literal.text()
	if !isText || len(field.sources) == 0 {
		return
	}
	path := sets.List(field.sourcePaths())[0]
	allowed := w.allowedValues(path, field.sources[path], written)
	meant := policies.Closest(written, allowed)
	if allowed == nil && strings.HasSuffix(path, ".kind") {
		return // Another of the matched kinds may be the one that was meant.
	}
	if allowed == nil || written == "" || slices.Contains(allowed, written) || field.fallbacks.Has(written) || beside.Has(meant) {
		w.unknownValues.clear(at)
		return
	}
	w.unknownValues.propose(at, fmt.Sprintf("%s is never %q; %s", path, written, didYouMean(written, allowed, "its values are "+strings.Join(allowed, ", "))))
}

func (w *walker) allowedValues(path string, t kinds.Type, written string) []string {
	switch path {
	case "request.operation":
		return []string{"CONNECT", "CREATE", "DELETE", "UPDATE"}
	case "object.kind", "oldObject.kind", "request.kind.kind", "request.requestKind.kind":
		// A test may name a kind that the rules do not match yet, so only a wrong case or a plural is sure to be a mistake.
		if w.body != nil && !w.catalog.kindNames.Has(written) && (strings.EqualFold(written, w.body.Kind) || strings.EqualFold(written, w.body.Resource)) {
			return []string{w.body.Kind}
		}
	}
	return t.Enum()
}

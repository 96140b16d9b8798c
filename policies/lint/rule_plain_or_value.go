package lint

import (
	"fmt"

	"github.com/google/cel-go/common/ast"
)

// plainOrValue finds orValue(), or() and hasValue() on a field that was read without a question mark.
// Kubernetes 1.34 lets the first two pass when the field exists; later versions always fail.
func plainOrValue(g *group) []advice { return g.plainReceivers.advice() }

func (w *walker) noteReceiver(e ast.Expr, receiver value) {
	name := e.AsCall().FunctionName()
	at := w.nameBefore(e.ID(), name)
	if receiver.optional {
		w.plainReceivers.clear(at)
	} else if len(receiver.sources) > 0 {
		example := ".?field"
		if target := e.AsCall().Target(); target.Kind() == ast.SelectKind {
			example = ".?" + target.AsSelect().FieldName()
		}
		w.plainReceivers.propose(at, fmt.Sprintf("%s() needs an optional, and on a plain value it is an error; write %s.%[1]s(...)", name, example))
	}
}

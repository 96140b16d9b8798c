package lint

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// walker evaluates a policy for one kind of request, over values that are only partly known.
// It leaves out the branches that such a request cannot take.
type walker struct {
	*analysis
	*walk
	scope

	objectType kinds.Type
	inputs     map[string]value
	variables  map[int]value
	// inCondition is set within a matchCondition, and enforcing within a validation.
	inCondition, enforcing bool
	// probed are the values whose probeField was read.
	probed []value
}

// scope is where in an expression the walker is.
type scope struct {
	*expression
	loopVariables map[string]value
	// negated is set below an odd number of !, and seeking within a loop that one item can satisfy.
	negated, seeking bool
}

func (w *walker) eval(e ast.Expr) (result value) {
	switch e.Kind() {
	case ast.LiteralKind:
		result = value{constant: e.AsLiteral()}
	case ast.IdentKind:
		result = w.ident(e)
	case ast.SelectKind:
		result = w.selection(e, plainRead)
	case ast.CallKind:
		result = w.call(e)
	case ast.ListKind:
		result = w.list(e.AsList())
	case ast.MapKind:
		result = w.mapLiteral(e.AsMap())
	case ast.StructKind:
		result = w.initializer(e)
	}
	w.spend(1 + (len(result.risks)+len(result.reads)+len(result.sources)+len(result.items)+len(result.ifTrue)+len(result.ifFalse))/8)
	return result
}

func (w *walker) ident(e ast.Expr) value {
	name := e.AsIdent()
	result, isLoopVariable := w.loopVariables[name]
	switch {
	case isLoopVariable:
	case name == "namespaceObject" && w.inCondition:
		w.namespaceInConditions = append(w.namespaceInConditions, w.at(e.ID()))
	default:
		result = w.inputs[name]
		result.reads = sets.New(name)
	}
	result.cost = 1
	return result
}

func (w *walker) list(list ast.ListExpr) value {
	result := value{literal: len(list.OptionalIndices()) == 0 && list.Size() <= maxItems, length: float64(list.Size())}
	for i, element := range list.Elements() {
		item := w.eval(element)
		item.optional = item.optional && !list.IsOptional(int32(i))
		result = result.after(item.effects)
		if i < maxItems {
			result.items = append(result.items, item.pure())
		}
	}
	return result
}

func (w *walker) mapLiteral(literal ast.MapExpr) value {
	result := value{entries: map[string]entry{}, length: float64(literal.Size())}
	for _, pair := range literal.Entries() {
		key, v := w.eval(pair.AsMapEntry().Key()), w.eval(pair.AsMapEntry().Value())
		result = result.after(key.and(v.effects))
		if name, ok := key.constant.(types.String); ok && !pair.AsMapEntry().IsOptional() {
			result.entries[string(name)] = entry{v.pure(), w.at(pair.AsMapEntry().Key().ID())}
		}
	}
	return result
}

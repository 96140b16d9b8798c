package lint

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/celgate/celgate/policies/kinds"
)

// access is how a field is asked for.
type access int

const (
	plainRead    access = iota // The source is a.b.
	optionalRead               // The source is a.?b.
	presenceTest               // The source is has(a.b).
)

func (w *walker) selection(e ast.Expr, how access) value {
	operand, name := e.AsSelect().Operand(), e.AsSelect().FieldName()
	if _, shadowed := w.loopVariables["variables"]; !shadowed && operand.AsIdent() == "variables" && how == plainRead {
		return w.variable(name)
	}
	return w.member(w.eval(operand), name, w.nameAfter(e.ID(), name), how)
}

// index follows a[b], a[?b] and a.?b.
func (w *walker) index(operand, key ast.Expr, how access) value {
	of, k := w.eval(operand), w.eval(key)
	if name, ok := k.text(); ok {
		return w.member(of, name, w.at(key.ID()), how).after(k.effects)
	}
	result := of.element()
	if k.constant != nil {
		w.noteContainerPicked(of, ".containers")
	}
	result.optional = result.optional || of.optional || how == optionalRead
	result.probed = of.probed
	result.effects = of.and(k.effects).and(effects{reads: union(result.sourcePaths(), w.secretIn(of)), cost: 1})
	return result
}

// member follows a field or key whose name is known.
func (w *walker) member(of value, name string, at place, how access) value {
	if name == probeField {
		w.probed = append(w.probed, of)
		return value{}
	}
	if known, ok := of.entries[name]; ok && how == plainRead {
		return known.after(of.effects)
	}
	always := len(of.sources) > 0 && len(of.items) == 0 && (of.full || len(of.probed) == 0)
	if of.optional && how == plainRead {
		how = optionalRead // All that follows a ?. is optional too.
	}
	result := value{sources: map[string]kinds.Type{}, optional: how == optionalRead, probed: of.probed, given: of.given}
	own := effects{risks: sets.New[risk](), reads: paths{}, cost: 1}
	reached, possible := paths{}, len(of.sources) == 0 && of.nullInput == "" && !of.empty
	if of.nullInput != "" && how == plainRead {
		own.risks.Insert(w.nullRisk(of.nullInput, at))
	}
	for _, parent := range sets.List(of.sourcePaths()) {
		path := fieldPath(parent, name)
		t, declared := w.lookUp(parent, of.sources[parent], name, at)
		presence := w.fixedPresence(path, declared)
		w.checkStringData(parent, name, at)
		reached.Insert(path)
		always = always && presence == kinds.Always && !w.mayLack(path, presence)
		if r, risky := w.riskOf(parent, name, presence, at); risky && how == plainRead {
			own.risks.Insert(r)
		}
		if presence == kinds.Never || presence == missing {
			continue
		}
		possible, result.sources[path] = true, t
		// That a list exists says nothing about what it holds.
		if how != presenceTest || t.Category() != kinds.List {
			own.reads.Insert(path)
		}
		if fixed := w.fixedValue(path); len(of.sources) == 1 && how == plainRead {
			result.constant, result.unlike = fixed.constant, fixed.unlike
		} else if len(of.sources) == 1 {
			result.holds = fixed.constant
		}
		w.noteContainerRead(parent, of.sources[parent], name, at)
	}
	if how != presenceTest {
		own.reads = union(own.reads, w.secretIn(of))
	}
	result.effects = of.and(own.guardedBy(of.given))
	switch {
	case how == presenceTest && !possible:
		return boolean(false).after(result.effects)
	case how == presenceTest && always:
		return value{constant: types.True, ifTrue: reached, effects: result.effects}
	case how == presenceTest:
		return value{ifTrue: union(reached, of.probed), effects: result.effects}
	case how == optionalRead:
		result.probed, result.empty, result.full = union(of.probed, reached), !possible, always
	}
	return result
}

// element is any item of a list, or any value of a map. It has no effects.
func (v value) element() value {
	result := value{sources: map[string]kinds.Type{}, given: v.given}
	for path, t := range v.sources {
		result.sources[itemPath(path)] = t.Element()
	}
	for _, item := range v.items {
		result = either(result, item)
	}
	return result
}

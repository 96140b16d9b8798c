package cel

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
)

// Messages is Program for expressions whose values matter only when one that ran before them is not true.
//
// Kubernetes evaluates them all the same, and so they can exhaust the budget. Most only join literals and fields of
// the request, and then the request's size bounds their cost. Where that bound fits, Run gives nil for each.
func (p *Planner) Messages(scope *Scope, expressions ...*Expression) *Program {
	program := p.Program(scope, expressions...)
	var c ceiling
	if !slices.ContainsFunc(expressions, func(e *Expression) bool { return e != nil && !c.add(e.tree) }) {
		program.ceiling = &c
	}
	return program
}

// ceiling counts the parts of expressions that only join texts.
type ceiling struct{ parts, joins, fields, literalSize uint64 }

func (c *ceiling) add(s *syntax) bool {
	c.parts++
	switch {
	case s.form == literalForm:
		c.literalSize += size(s.value)
		return true
	case s.form == selectForm:
		return s.args[1].form == literalForm && c.add(s.args[0])
	case s.calls(operators.Add):
		c.joins++
		return c.add(s.args[0]) && c.add(s.args[1])
	}
	c.fields++
	return s.isIdent(plugincel.ObjectVarName) || s.isIdent(plugincel.OldObjectVarName) || s.isIdent(plugincel.RequestVarName)
}

// cost supposes that every join is of all the texts, and that every field is as long as the request.
func (c *ceiling) cost(requestSize uint64) uint64 {
	return 2*c.parts + c.joins*traversal(c.literalSize+c.fields*requestSize)
}

func (f *Frame) skipMessages(p *Program, budget uint64) bool {
	if p.ceiling == nil || slices.ContainsFunc(f.results, func(v ref.Val) bool { return v != types.True }) {
		return false
	}
	most := f.spent + p.ceiling.cost(f.requestSize)
	if most > budget {
		return false
	}
	f.results, f.spent = append(f.results, make([]ref.Val, len(p.roots))...), most
	return true
}

package cel

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/celgate/celgate/cel/values"
)

// Messages is Program for expressions whose values matter only when one that ran before them is not true.
//
// Kubernetes evaluates them all the same, and so they can exhaust the budget. Most only join constants, fields of the
// request and variables that have been computed, whose sizes bound their cost. Where that bound fits, Run gives nil for each.
func (p *Planner) Messages(scope *Scope, expressions ...*Expression) (program *Program) {
	program = p.Program(scope, expressions...)
	defer func() { _ = recover() }() // Program has met the same fault in planning, and left the work to cel-go.
	c := ceiling{program: program}
	if !slices.ContainsFunc(expressions, func(e *Expression) bool { return e != nil && !c.add(e.tree, program.builder(e)) }) {
		program.ceiling = &c
	}
	return program
}

// ceiling counts the parts of expressions that only join texts.
type ceiling struct {
	program                            *Program
	parts, joins, fields, constantSize uint64
	variables                          []variableText
}

// variableText is a variable that is joined with other texts, or whose items are joined by a separator.
type variableText struct {
	*variable
	separatorSize uint64
}

func (c *ceiling) add(s *syntax, b *builder) bool {
	c.parts++
	if t := b.build(s); t.constant != nil {
		c.parts, c.constantSize = c.parts+t.cost, c.constantSize+size(t.constant)
		return true
	}
	switch {
	case s.form == selectForm && s.args[0].isIdent(plugincel.VariableVarName):
		return c.addVariable(s, 0)
	case s.form == selectForm:
		return s.args[1].form == literalForm && c.addField(s.args[0])
	case s.calls(operators.Add):
		c.joins++
		return c.add(s.args[0], b) && c.add(s.args[1], b)
	case s.calls("join") && len(s.args) == 2 && s.args[1].form == literalForm:
		c.parts, c.joins = c.parts+1, c.joins+2 // Kubernetes charges for the result twice.
		return c.addVariable(s.args[0], size(s.args[1].value))
	}
	return false
}

func (c *ceiling) addField(s *syntax) bool {
	c.parts++
	if s.form == selectForm {
		return s.args[1].form == literalForm && c.addField(s.args[0])
	}
	c.fields++
	return s.isIdent(plugincel.ObjectVarName) || s.isIdent(plugincel.OldObjectVarName) || s.isIdent(plugincel.RequestVarName)
}

func (c *ceiling) addVariable(s *syntax, separatorSize uint64) bool {
	if s.form != selectForm || s.optional || !s.args[0].isIdent(plugincel.VariableVarName) {
		return false
	}
	i := slices.IndexFunc(c.program.variables, func(v *variable) bool { return s.args[1].value == types.String(v.name) })
	if i >= 0 {
		c.variables = append(c.variables, variableText{c.program.variables[i], separatorSize})
	}
	return i >= 0
}

// maxSizedVariable is where measuring a variable is no quicker than evaluating the message.
const maxSizedVariable = 4096

// cost supposes that every join is of all the texts, and that every field is as long as the request.
// It reports false if a variable is large, or has not been computed.
func (c *ceiling) cost(f *Frame) (cost uint64, ok bool) {
	texts := c.constantSize + c.fields*f.requestSize
	for _, v := range c.variables {
		value := v.computed(f)
		if value == nil {
			return 0, false
		}
		size := values.Size(value, maxSizedVariable)
		if size > maxSizedVariable {
			return 0, false
		}
		texts += size * (1 + v.separatorSize) // Each item counts for at least one in the size.
	}
	return f.variablesCost(c.program) + 2*c.parts + c.joins*traversal(texts), true
}

func (f *Frame) skipMessages(p *Program, budget uint64) bool {
	if p.ceiling == nil || slices.ContainsFunc(f.results, func(v ref.Val) bool { return v != types.True }) {
		return false
	}
	f.reserve(p.planner)
	most, ok := p.ceiling.cost(f)
	if !ok || f.spent+most > budget {
		return false
	}
	f.results, f.spent = append(f.results, make([]ref.Val, len(p.roots))...), f.spent+most
	return true
}

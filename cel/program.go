package cel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
)

// Scope says what the names in a program mean. `params` is the Frame's, unless it is Known.
type Scope struct {
	Inputs map[string]Input
	// Known holds what is the same on every run, by name or dotted path, such as "request.operation".
	Known     map[string]ref.Val
	Variables []Variable
	// Finder stands behind `resource`. It must be a pointer, which tells one policy's lookups from another's.
	Finder Finder
}

// Program is expressions that Kubernetes evaluates together: they pay for each variable once.
type Program struct {
	planner     *Planner
	scope       *Scope
	expressions []*Expression
	roots       []term
	variables   []*variable
	ceiling     *ceiling // Only Messages have one.
}

// Program plans expressions. A nil one holds its place in the results.
func (p *Planner) Program(scope *Scope, expressions ...*Expression) (program *Program) {
	program = &Program{planner: p, scope: scope, expressions: expressions, roots: make([]term, len(expressions))}
	defer func() {
		// A fault in planning then costs only speed, and only this program's: cel-go's interpreter runs it.
		if recover() != nil {
			program.variables, program.roots = nil, slices.Repeat([]term{p.decline()}, len(expressions))
		}
	}()
	for i, e := range expressions {
		if e != nil {
			program.roots[i] = program.plan(e)
			p.use(program.roots[i].node, false)
		}
	}
	return program
}

// Constant returns the value of the i-th expression if no request can change it, and otherwise nil.
func (p *Program) Constant(i int) ref.Val {
	if p.roots[i].node == nil {
		return nil
	}
	return p.roots[i].constant
}

// AlwaysTrue reports whether the expression is true without reading anything.
func (e *Expression) AlwaysTrue() bool {
	return NewPlanner(Newest).Program(&Scope{}, e).Constant(0) == types.True
}

// Reads reports whether the expression names something such as `object`, itself or through one of the variables.
func (e *Expression) Reads(name string, variables []Variable) bool {
	followed := map[string]bool{}
	var reads func(*syntax) bool
	reads = func(s *syntax) bool {
		if s.form != selectForm || !s.args[0].isIdent(plugincel.VariableVarName) {
			return s.isIdent(name) || slices.ContainsFunc(s.args, reads)
		}
		return slices.ContainsFunc(variables, func(v Variable) bool {
			if s.args[1].value != types.String(v.Name) || followed[v.Name] {
				return false
			}
			followed[v.Name] = true
			return reads(v.Expression.tree)
		})
	}
	return reads(e.tree)
}

// Failure words an expression's error as Kubernetes does.
func (e *Expression) Failure(err ref.Val) string {
	return fmt.Sprintf("expression '%s' resulted in error: %v", e.Source, err)
}

func (p *Program) plan(e *Expression) term { return p.builder(e).build(e.tree) }

func (p *Program) builder(e *Expression) *builder {
	return &builder{Planner: p.planner, program: p, checker: e.checker}
}

// builder turns one expression's syntax into nodes.
type builder struct {
	*Planner
	program *Program
	checker *checker
	loops   [][]string // These are the variables of the enclosing loops, outermost first.
}

func (b *builder) build(s *syntax) term {
	switch s.form {
	case literalForm:
		return term{node: b.constant(s.value).node, literal: true}
	case callForm:
		if !s.isAttribute() {
			return b.call(s)
		}
	case listForm, mapForm, structForm:
		return b.construct(s)
	case loopForm:
		return b.loop(s)
	}
	return b.attribute(s)
}

func (b *builder) buildAll(trees []*syntax) []term {
	terms := make([]term, len(trees))
	for i, s := range trees {
		terms[i] = b.build(s)
	}
	return terms
}

// ident returns a name followed by steps.
func (b *builder) ident(name string, steps []step) term {
	if local, ok := b.local(name); ok {
		return b.path(local, true, steps)
	}
	name = strings.TrimPrefix(name, ".") // A leading dot only passes over loop variables.
	if known, used := b.known(name, steps); known != nil {
		return b.path(b.constant(known).plus(uint64(used)), false, steps[used:])
	}
	if input, ok := b.program.scope.Inputs[name]; ok {
		run := func(f *Frame) ref.Val { return f.input(input) }
		return b.path(b.add(recipe{name: "input " + strconv.Itoa(int(input)), node: node{run: run, depends: level(requestLevel)}}), false, steps)
	}
	switch name {
	case plugincel.ParamsVarName:
		run := func(f *Frame) ref.Val { return f.params }
		return b.path(b.add(recipe{name: name, node: node{run: run, depends: level(paramsLevel)}}), false, steps)
	case plugincel.VariableVarName:
		return b.variable(steps)
	case ResourceVarName:
		if finder := b.program.scope.Finder; finder != nil {
			run := func(f *Frame) ref.Val { return newResourceValue(f, finder) }
			return b.path(b.add(recipe{name: fmt.Sprintf("resource %p", finder), node: node{run: run, depends: level(requestLevel), instant: true}}), false, steps)
		}
	}
	return b.decline()
}

// known finds the part of a path that the scope fixes, and how many steps that takes.
func (b *builder) known(path string, steps []step) (ref.Val, int) {
	for used := 0; ; used++ {
		if v, ok := b.program.scope.Known[path]; ok {
			return v, used
		}
		if used == len(steps) || !steps[used].plainField() || strings.Contains(steps[used].field, ".") {
			return nil, 0
		}
		path += "." + steps[used].field
	}
}

package cel

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// variable is a policy's variable within one program. Its cost counts against the budget once,
// and not against the expressions that read it.
type variable struct {
	name  string
	value term   // It has no node while it is being planned.
	fixed uint64 // This is the cost when the value is a constant.
}

// spent is the variable's cost, if any policy has read it during this request.
func (v *variable) spent(f *Frame) uint64 {
	if v.value.constant != nil {
		return v.fixed
	}
	if m := &f.memos[v.value.slot]; m.stamp == f.stamps[v.value.memoLevel] {
		return f.memos[v.value.slot+1].cost
	}
	return 0
}

// computed is the variable's value, or nil if no policy has read it during this request.
func (v *variable) computed(f *Frame) ref.Val {
	return v.value.knownOr(func(*Frame) ref.Val { return nil }, f)
}

// variablesCost is the cost of those of a program's variables that have been computed.
func (f *Frame) variablesCost(p *Program) (total uint64) {
	for _, v := range p.variables {
		total += v.spent(f)
	}
	return total
}

// variable plans `variables` followed by steps.
func (b *builder) variable(steps []step) term {
	// Kubernetes unescapes a name with "__" in it.
	if len(steps) == 0 || !steps[0].isField || steps[0].optional || strings.Contains(steps[0].field, "__") {
		return b.decline()
	}
	value, ok := b.program.variable(steps[0].field)
	if !ok {
		return b.decline()
	}
	value = value.plus(1 + steps[0].key.cost)
	if steps[0].test {
		evaluated := value
		value = b.add(recipe{name: "evaluates", operands: []term{evaluated}, node: node{boolean: true, run: func(f *Frame) ref.Val {
			if v := evaluated.eval(f); isError(v) {
				return v
			}
			return types.True
		}}})
	}
	return b.path(value, false, steps[1:])
}

func (p *Program) variable(name string) (term, bool) {
	if i := slices.IndexFunc(p.variables, func(v *variable) bool { return v.name == name }); i >= 0 {
		return p.variables[i].value, p.variables[i].value.node != nil
	}
	for _, declared := range slices.Backward(p.scope.Variables) { // Of two with one name, Kubernetes keeps the last.
		if declared.Name != name {
			continue
		}
		v := &variable{name: name}
		p.variables = append(p.variables, v)
		body := p.plan(declared.Expression)
		if body.constant != nil && body.cost <= celconfig.PerCallLimit {
			v.value, v.fixed = term{node: body.node}, body.cost
			if isError(body.constant) {
				v.value = p.planner.constant(blameVariable(name, body.constant))
			}
		} else {
			v.value = p.planner.variable(name, body)
		}
		return v.value, true
	}
	return term{}, false
}

// variable computes body once, on a meter of its own. Its readers pay nothing for its memo, so its cost is kept in the next one.
func (p *Planner) variable(name string, body term) term {
	slot, innermost := p.memos.Add(2)-2, (body.depends | level(requestLevel)).innermost()
	return p.add(recipe{name: "variable " + name, operands: []term{body}, node: node{
		depends: level(requestLevel), boolean: body.boolean, instant: true, slot: slot, memoLevel: uint8(innermost),
		run: func(f *Frame) ref.Val {
			v, cost := f.meterApart(body)
			v = blameVariable(name, v)
			f.memos[slot], f.memos[slot+1].cost = memo{f.stamps[innermost], 0, v}, cost
			return v
		},
	}})
}

func (f *Frame) meterApart(t term) (ref.Val, uint64) {
	outer, checkpoint := f.cost, f.checkpoint
	f.startMeter()
	f.insideVariables++
	v := t.eval(f)
	f.insideVariables--
	cost := f.cost
	if cost > celconfig.PerCallLimit {
		panic(declined)
	}
	f.cost, f.checkpoint = outer, checkpoint
	return v, cost
}

func blameVariable(name string, v ref.Val) ref.Val {
	if isError(v) {
		return types.NewErr("composited variable %q fails to evaluate: %v", name, v)
	}
	return v
}

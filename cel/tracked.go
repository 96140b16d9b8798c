package cel

import (
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/lazy"
)

// program builds what kube-apiserver would run: cel-go's interpreter with exact cost tracking.
func (c *checker) program(source string, variables []Variable, oldOr bool) (celgo.Program, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	checked, issues := c.check(source, variables)
	if issues != nil {
		return nil, issues.Err()
	}
	if oldOr {
		markOldOr(checked.NativeRep())
	}
	return c.env.Program(checked, celgo.InterruptCheckFrequency(celconfig.CheckFrequency), celgo.CustomDecoratorV2(c.guardCalls), celgo.CustomDecoratorV2(planOldOr))
}

// RunTracked is Run on cel-go's interpreter alone: exact by definition, and many times slower.
func (f *Frame) RunTracked(budget uint64, programs ...*Program) (Results, error) {
	f.startRun()
	for finished, p := range programs {
		if p == nil {
			continue
		}
		run, start := &trackedRun{frame: f, scope: p.scope, version: p.planner.version}, len(f.results)
		for _, e := range p.expressions {
			var v ref.Val
			if e != nil {
				v = run.evaluate(e)
			}
			if err := f.ctx.Err(); err != nil {
				return Results{}, err
			}
			if f.spent > budget {
				return Results{f.results[:start], finished, f.spent}, nil
			}
			f.results = append(f.results, v)
		}
	}
	return Results{f.results, len(programs), f.spent}, nil
}

// trackedRun is the activation of one program. Each program pays for its variables afresh.
type trackedRun struct {
	frame     *Frame
	scope     *Scope
	version   Version
	variables *lazy.MapValue
}

func (r *trackedRun) evaluate(e *Expression) ref.Val {
	build := e.tracked
	if r.version.OrKeepsPlainValues() {
		build = e.trackedWithOldOr
	}
	program, err := build()
	if err != nil {
		panic(err) // It compiled when it was loaded.
	}
	v, details, err := program.ContextEval(r.frame.ctx, r)
	if cost := details.ActualCost(); cost != nil {
		r.frame.spent += min(*cost, maxCharge)
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return v
}

func (r *trackedRun) ResolveName(name string) (any, bool) {
	if known, ok := r.scope.Known[name]; ok {
		return known, true
	}
	if input, ok := r.scope.Inputs[name]; ok {
		return r.frame.input(input), true
	}
	switch name {
	case plugincel.ParamsVarName:
		return r.frame.params, true
	case plugincel.VariableVarName:
		return r.lazyVariables(), true
	case ResourceVarName:
		return newResourceValue(r.frame, r.scope.Finder), true
	case frameName:
		return r.frame, true
	}
	return nil, false
}

func (r *trackedRun) Parent() interpreter.Activation { return nil }

func (r *trackedRun) lazyVariables() ref.Val {
	if r.variables != nil {
		return r.variables
	}
	r.variables = lazy.NewMapValue(types.NewObjectType(variablesTypeName))
	for _, v := range r.scope.Variables {
		started := false
		r.variables.Append(v.Name, func(*lazy.MapValue) ref.Val {
			if started { // A variable can reach itself through dyn(variables), or a name defined twice.
				return types.NewErr("composited variable %q refers to itself", v.Name)
			}
			started = true
			return blameVariable(v.Name, r.evaluate(v.Expression))
		})
	}
	return r.variables
}

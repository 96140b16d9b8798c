package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/celgate/celgate/cel"
)

// shapePlans is the plans for one shape of request. Most policies with params have one binding to one object,
// and a plan that takes that object as a constant is faster. When the object changes, requests use
// the general plan, without waiting, until a new folded one is ready.
type shapePlans struct {
	shape   Shape
	newPlan func(fold bool, earlier *plan) *plan

	general   atomic.Pointer[plan]
	planning  sync.Mutex
	folded    atomic.Pointer[plan]
	refolding atomic.Bool
}

// refoldDelay bounds the planning that a param which changes all the time can cause.
const refoldDelay = time.Second

func newShapePlans(p *phase, shape Shape, route Route, e *Engine) *shapePlans {
	return &shapePlans{shape: shape, newPlan: func(fold bool, earlier *plan) *plan { return newPlan(p, shape, route, e, fold, earlier) }}
}

// start makes the first plans, with what is left of those before a reload. If that panics, the next request tries again.
func (s *shapePlans) start(earlier *shapePlans) *plan {
	s.planning.Lock()
	defer s.planning.Unlock()
	if s.general.Load() == nil {
		general := s.newPlan(false, earlier.general.Load())
		if general.canFold {
			s.refold(earlier.folded.Load())
		}
		s.general.Store(general)
	}
	return s.general.Load()
}

// refold leaves no folded plan if making one panics. The general plan gives the same answers.
func (s *shapePlans) refold(earlier *plan) {
	var folded *plan
	defer func() {
		_ = recover()
		s.folded.Store(folded)
		s.refolding.Store(false)
	}()
	folded = s.newPlan(true, earlier)
}

func (s *shapePlans) current() *plan {
	general := s.general.Load()
	if general == nil {
		general = s.start(&shapePlans{})
	}
	folded := s.folded.Load()
	switch {
	case folded == nil:
		return general
	case folded.holds():
		return folded
	case s.refolding.CompareAndSwap(false, true):
		time.AfterFunc(refoldDelay, func() { s.refold(nil) })
	}
	return general
}

// holds reports whether the params that the plan takes as constants are still the current ones.
func (p *plan) holds() bool {
	return !slices.ContainsFunc(p.folded, isReplaced)
}

// foldParams returns the scopes for a policy: ones that know `params`, if its bindings can find only one object.
func (p *plan) foldParams(bindings []plannedBinding, fold bool, general scopes) scopes {
	policy, ref := bindings[0].policy, bindings[0].params
	if len(bindings) > 1 || ref.set == nil || ref.Name == "" || ref.set.namespaced != (ref.Namespace != "") {
		return general
	}
	p.canFold = true
	all := ref.set.in(ref.Namespace)
	start, end := span(all, ref.Name)
	if !fold || start == end {
		return general
	}
	policy.folded, p.folded = all[start:end], append(p.folded, all[start])
	knowing := func(scope cel.Scope) cel.Scope {
		scope.Known = maps.Clone(scope.Known)
		scope.Known[plugincel.ParamsVarName] = all[start].value()
		return scope
	}
	return scopes{knowing(general.conditions), knowing(general.authorized), knowing(general.unauthorized)}
}

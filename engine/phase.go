package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/celgate/celgate/policies"
)

// phase is the policies of one kind that have a binding, and the plans made from them.
type phase struct {
	name     policies.Phase
	policies []*policies.Joined
	unbound  []string
	// isTrial makes mutations take effect although they only observe, to show what they would do.
	isTrial bool
	plans   [routeCount]sync.Map // Each maps a shape's key to its *shapePlans.
	planned atomic.Int32
}

// maxPlans is several times the shapes of a large cluster. Past it, plans are dropped and made again on demand.
const maxPlans = 4096

func (p *phase) load(name policies.Phase, set policies.Set) {
	p.name = name
	for _, policy := range set.Policies {
		switch {
		case policy.Phase != name:
		case policy.Bindings == nil:
			p.unbound = append(p.unbound, policy.Name)
		default:
			p.policies = append(p.policies, policy)
		}
	}
}

func (p *phase) selectFrom(all *phase, keep func(*policies.Joined) bool) {
	p.name = all.name
	p.policies = slices.DeleteFunc(slices.Clone(all.policies), func(policy *policies.Joined) bool { return !keep(policy) })
}

func (p *phase) plan(key string, shape *Shape, route Route, e *Engine) *plan {
	known, ok := p.plans[route].Load(key)
	if !ok {
		known = p.addPlan(key, *shape, route, e)
	}
	return known.(*shapePlans).current()
}

func (p *phase) addPlan(key string, shape Shape, route Route, e *Engine) any {
	if p.planned.Add(1) > maxPlans {
		p.planned.Store(0)
		for i := range p.plans {
			p.plans[i].Clear()
		}
	}
	added, _ := p.plans[route].LoadOrStore(key, newShapePlans(p, shape, route, e))
	return added
}

// warm leaves a panic to the shape's next request, which plans again and reports it.
func (p *phase) warm(key string, earlier *shapePlans, route Route, e *Engine) {
	defer func() { _ = recover() }()
	p.addPlan(key, earlier.shape, route, e).(*shapePlans).start(earlier)
}

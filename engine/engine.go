// Package engine decides admission requests: compiled policies and a request go in, and a verdict with its
// failures, warnings and patch comes out. It does no I/O, and reaches the cluster only through a World.
package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/celgate/celgate/policies"
)

// Route says which policies a call is for. A webhook cannot convert an object,
// so kube-apiserver calls once for the client's version, and again for each other version that a policy names.
type Route uint8

const (
	// AllPolicies is for a caller that makes one call. A policy that needs another version is in error.
	AllPolicies Route = iota
	// AsSent selects the policies that match the client's own version.
	AsSent
	// Converted selects the policies that match only through an equivalent, and pick the version in the request.
	Converted

	routeCount
)

// Engine decides by one set of policies. It is safe for concurrent use.
type Engine struct {
	world                            World
	validating, mutating, generating phase

	templates phase // the validating policies that judge Pod templates
	excepted  phase // the other validating policies that an exception for a Deployment or CronJob names
	trial     phase // the mutating policies that only observe

	guardsLookalikes bool // such an exception names some policy
}

// phase is the policies of one kind that have a binding, and the plans made from them.
type phase struct {
	name     policies.Phase
	policies []*policies.Joined
	unbound  []string
	isTrial  bool                 // its mutations take effect though they only observe
	plans    [routeCount]sync.Map // shape key → *shapePlans
	planned  atomic.Int32
}

// maxPlans is several times the shapes of a large cluster. Past it, plans are dropped and made again on demand.
const maxPlans = 4096

// New returns an engine for a set of policies. Each shape of request is planned when it is first seen.
func New(set policies.Set, world World) *Engine {
	e := &Engine{world: world}
	e.validating.load(policies.Validating, set)
	e.mutating.load(policies.Mutating, set)
	e.templates.selectFrom(&e.validating, func(p *policies.Joined) bool { return p.PodTemplates() })
	e.excepted.selectFrom(&e.validating, func(p *policies.Joined) bool { return !p.PodTemplates() && hasLookalikes(p) })
	e.guardsLookalikes = len(e.excepted.policies) > 0 || slices.ContainsFunc(e.mutating.policies, hasLookalikes)
	e.loadTrial()
	e.generating.load(policies.Generating, set)
	return e
}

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

func (p *phase) plan(key string, shape *Shape, route Route, world *World) *plan {
	known, ok := p.plans[route].Load(key)
	if !ok {
		known = p.addPlan(key, *shape, route, world)
	}
	return known.(*shapePlans).current()
}

func (p *phase) addPlan(key string, shape Shape, route Route, world *World) any {
	if p.planned.Add(1) > maxPlans {
		p.planned.Store(0)
		for i := range p.plans {
			p.plans[i].Clear()
		}
	}
	added, _ := p.plans[route].LoadOrStore(key, newShapePlans(p, shape, route, world))
	return added
}

// Warm plans for every shape of request that previous has seen, so that no request waits after a swap.
func (e *Engine) Warm(previous *Engine) {
	if previous == nil {
		return
	}
	for now, before := range map[*phase]*phase{
		&e.validating: &previous.validating, &e.mutating: &previous.mutating, &e.templates: &previous.templates, &e.trial: &previous.trial,
	} {
		for route := range routeCount {
			before.plans[route].Range(func(key, known any) bool {
				now.warm(key.(string), &known.(*shapePlans).shape, route, &e.world)
				return true
			})
		}
	}
}

// warm leaves a panic to the shape's next request, which plans again and reports it.
func (p *phase) warm(key string, shape *Shape, route Route, world *World) {
	defer func() { _ = recover() }()
	p.plan(key, shape, route, world)
}

// Validate runs the validating policies. An error means that there is no answer, and the call must fail.
func (e *Engine) Validate(ctx context.Context, request *Request, route Route) (*Decision, error) {
	judgesTemplates := (len(e.templates.policies) > 0 || e.guardsLookalikes) && route != Converted
	return e.decide(ctx, &e.validating, request, route, func(r *evaluation) error {
		if err := e.validate(r, &e.validating, route); err != nil || !judgesTemplates {
			return err
		}
		return e.judgeTemplate(r)
	})
}

// Mutate runs the mutating policies, reinvocation included. An error means that there is no answer.
func (e *Engine) Mutate(ctx context.Context, request *Request, route Route) (*Decision, error) {
	return e.decide(ctx, &e.mutating, request, route, (*evaluation).mutate)
}

func (e *Engine) decide(ctx context.Context, p *phase, request *Request, route Route, dispatch func(*evaluation) error) (decision *Decision, err error) {
	defer func() {
		if r := recover(); r != nil {
			decision, err = nil, fmt.Errorf("panic while deciding: %v\n%s", r, debug.Stack())
		}
	}()
	run := &request.memory.run
	run.begin(ctx, &e.world, request, p.plan(request.shapeKey, &request.Shape, route, &e.world))
	var misses []Step
	if request.Trace == Reasons {
		misses = run.misses(p, route)
	}
	if err = dispatch(run); misses != nil {
		run.traceMisses(misses)
	}
	// Under Ignore or Warn, work cut short by the deadline could pass for an admission.
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the request ended before it was decided: %w", ctx.Err())
	}
	return run.conclude(err)
}

// Package engine decides admission requests: compiled policies and a request go in, and a verdict with its
// failures, warnings and patch comes out. It does no I/O, and reaches the cluster only through a [World].
//
// Use this package to answer AdmissionReviews. To ask what a cluster would answer to a manifest, use package simulate,
// which also does what kube-apiserver does around admission.
//
// This package is a stable API, except for the types that it takes from packages cel, kinds and match.
package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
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

// Settings are the operator's choices.
type Settings struct {
	// Observe treats every policy as if it had the annotation celgate.dev/observe.
	Observe bool
	// NoProvenance leaves out the annotation celgate.dev/patches, and its audit record.
	NoProvenance bool
	// OwnNamespace is the one that celgate runs in, if any. No policy applies there.
	OwnNamespace string
}

// Exempts reports whether no policy applies in a namespace, nor to that Namespace itself.
func (s Settings) Exempts(namespace string) bool {
	return s.OwnNamespace != "" && namespace == s.OwnNamespace
}

// Engine decides by one set of policies. It is safe for concurrent use.
type Engine struct {
	world                            World
	settings                         Settings
	validating, mutating, generating phase

	// templates has the validating policies that judge Pod templates.
	templates phase
	workloads []*kinds.Workload
	// excepted has the other validating policies that an exception for a Deployment or CronJob names.
	// guardsLookalikes is set when such an exception names any policy. See lookalikes.go.
	excepted         phase
	guardsLookalikes bool
	// trial has the mutating policies that only observe. See observed.go.
	trial phase

	finders map[*policies.Policy]*finder
	// watchedSets are those that a write to each resource may change. See lookup_writes.go.
	watchedSets map[schema.GroupResource][]*LookupSet
}

// New returns an engine for a set of policies. Each shape of request is planned when it is first seen.
func New(set policies.Set, world World, settings Settings) *Engine {
	if world.Now == nil {
		world.Now = time.Now
	}
	e := &Engine{world: world, settings: settings, workloads: set.Workloads()}
	e.loadFinders(set)
	e.validating.load(policies.Validating, set)
	e.mutating.load(policies.Mutating, set)
	e.generating.load(policies.Generating, set)
	e.templates.selectFrom(&e.validating, func(p *policies.Joined) bool { return p.PodTemplates() })
	e.excepted.selectFrom(&e.validating, func(p *policies.Joined) bool { return !p.PodTemplates() && hasLookalikes(p) })
	e.guardsLookalikes = len(e.excepted.policies) > 0 || slices.ContainsFunc(e.mutating.policies, hasLookalikes)
	e.loadTrial()
	return e
}

func (e *Engine) observes(p *policies.Policy) bool { return e.settings.Observe || p.Observe() }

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
				now.warm(key.(string), known.(*shapePlans), route, e)
				return true
			})
		}
	}
}

// Validate runs the validating policies. An error means that there is no answer, and the call must fail.
func (e *Engine) Validate(ctx context.Context, request *Request, route Route) (decision *Decision, err error) {
	if len(e.watchedSets) > 0 {
		var decided func(allowed bool)
		ctx, decided = e.expectWrites(ctx, request)
		defer func() { decided(err == nil && decision.Allowed) }()
	}
	judgesTemplates := (len(e.templates.policies) > 0 || e.guardsLookalikes) && route != Converted
	return e.decide(ctx, &e.validating, request, route, func(d *Decision) error {
		if err := e.validate(ctx, &e.validating, request, route, d); err != nil || !judgesTemplates {
			return err
		}
		return e.judgeTemplate(ctx, request, d)
	})
}

// Mutate runs the mutating policies, reinvocation included. An error means that there is no answer.
func (e *Engine) Mutate(ctx context.Context, request *Request, route Route) (*Decision, error) {
	return e.mutate(ctx, &e.mutating, request, route)
}

func (e *Engine) mutate(ctx context.Context, p *phase, request *Request, route Route) (*Decision, error) {
	return e.decide(ctx, p, request, route, func(d *Decision) error { return e.evaluate(ctx, p, request, route, d, mutate) })
}

// decide has fill record what the policies find, and then gives the decision its verdict.
// A status error from fill refuses the request. Any other error means that there is no answer.
func (e *Engine) decide(ctx context.Context, p *phase, request *Request, route Route, fill func(*Decision) error) (decision *Decision, err error) {
	d := &Decision{phase: p.name, traceLevel: request.Trace, sensitive: request.Resource.Group == "" && request.Resource.Resource == "secrets"}
	defer func() {
		if r := recover(); r != nil {
			decision, err = nil, fmt.Errorf("panic while deciding: %v\n%s", r, debug.Stack())
		}
		if err != nil && d.sensitive && ctx.Err() == nil {
			err = errors.New(Withheld)
		}
	}()
	err = fill(d)
	if request.Trace >= Reasons {
		d.traceMisses(e.misses(ctx, p, request, route))
	}
	// Under Ignore or Warn, work cut short by the deadline could pass for an admission.
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the request ended before it was decided: %w", ctx.Err())
	}
	return d.conclude(request, err, e.settings.Observe)
}

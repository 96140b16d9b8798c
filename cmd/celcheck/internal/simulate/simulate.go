// Package simulate takes a manifest through admission as kube-apiserver would: it decodes, mutates, prepares and validates.
// Then it runs the generators.
package simulate

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

type object = map[string]any

// Request is what a client asks of the cluster. Its maps are never changed.
type Request struct {
	// Object is a manifest, or an AdmissionReview, which says everything itself. For a DELETE it is what is deleted.
	Object map[string]any
	// OldObject is what an UPDATE replaces. Without it, the update changes nothing.
	OldObject map[string]any
	// Stored says that Object came from a server, and so is not decoded or prepared again.
	Stored bool

	// Operation is by default the one that the objects and the subresource imply.
	Operation   string
	Subresource string
	// Namespace is for an object that names none. It defaults to "default".
	Namespace string
	// User defaults to DefaultUser. Every user but the anonymous one is in system:authenticated.
	User authenticationv1.UserInfo

	Trace engine.TraceLevel
}

// DefaultUser makes the requests that name no user.
const DefaultUser = "celcheck"

// Simulator is a cluster's admission. It is safe for concurrent use.
type Simulator struct {
	engine             *engine.Engine
	kinds              engine.Kinds
	objects            engine.Objects
	mutates, generates bool
}

// New returns the admission of a cluster that has these policies.
func New(set policies.Set, world engine.World) *Simulator {
	has := func(phase policies.Phase) bool {
		return slices.ContainsFunc(set.Policies, func(p *policies.Joined) bool { return p.Phase == phase })
	}
	return &Simulator{engine: engine.New(set, world), kinds: world.Kinds, objects: world.Objects, mutates: has(policies.Mutating), generates: has(policies.Generating)}
}

// Run answers a request. An error means that the request makes no sense, or that the engine failed.
func (s *Simulator) Run(ctx context.Context, request Request) (*Result, error) {
	result := &Result{Allowed: true}
	call, err := s.newCall(ctx, request, result)
	var unknown unknownError
	var refused badRequestError
	switch {
	case errors.As(err, &unknown):
		result.Allowed, result.Message, result.Unknown = false, err.Error(), []string{err.Error()}
		return result, nil
	case errors.As(err, &refused):
		return result.refuse(err), nil
	case err != nil:
		return nil, err
	}

	if limited := s.withLimitRanges(ctx, call, call.object()); limited != nil {
		call.fields["object"] = limited
	}
	result.Submitted, result.Object = call.object(), call.object()
	if s.mutates {
		if result.Mutation, err = decide(ctx, s.engine.Mutate, call, request.Trace); err != nil {
			return nil, err
		}
		if result.add(result.Mutation); !result.Allowed {
			return result, nil
		}
		if result.Patched() {
			result.Object = s.withLimitRanges(ctx, call, s.converted(ctx, result.Object))
		}
	}
	if err := call.prepare(result.Object); err != nil {
		return result.refuse(err), nil
	}
	if result.Validation, err = decide(ctx, s.engine.Validate, call, request.Trace); err != nil {
		return nil, err
	}
	result.add(result.Validation)
	if s.generates && (result.Allowed || request.Stored) {
		return result, s.generate(ctx, call, request.Trace, result)
	}
	return result, nil
}

// generate does what celgate would once the object is stored.
func (s *Simulator) generate(ctx context.Context, c *call, trace engine.TraceLevel, result *Result) error {
	if c.object() == nil || text(c.fields, "subResource") != "" {
		return nil
	}
	kind, err := s.kinds.Kind(ctx, kindOf(c.object()))
	if kind == nil {
		return err
	}
	if result.Generation, err = s.engine.Generate(ctx, c.object(), kind.GroupVersionResource(), trace); err != nil {
		return err
	}
	result.lacks(result.Generation.Unknown)
	return nil
}

type phase func(context.Context, *engine.Request, engine.Route) (*engine.Decision, error)

// decide goes through an AdmissionReview, so that the engine gets just what the webhook would give it.
func decide(ctx context.Context, run phase, c *call, trace engine.TraceLevel) (*engine.Decision, error) {
	body, err := json.Marshal(object{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": c.fields}, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	request, err := engine.Decode(body)
	if err != nil {
		return nil, err
	}
	defer request.Release()
	request.Trace, request.Stored = trace, c.stored
	return run(ctx, request, engine.AllPolicies)
}

// unknownError names something that only a cluster has.
type unknownError struct{ error }

// badRequestError is why kube-apiserver would refuse a request before admission.
type badRequestError struct{ error }

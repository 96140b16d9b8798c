package server

import (
	"context"

	"github.com/celgate/celgate/engine"
)

// The two phases' paths evaluate every policy. Registered entries add a suffix that selects policies by version.
const (
	ValidatePath = "/validate"
	MutatePath   = "/mutate"

	AsSentSuffix    = "/as-sent"
	ConvertedSuffix = "/converted"
)

var routesBySuffix = map[string]engine.Route{
	"":              engine.AllPolicies,
	AsSentSuffix:    engine.AsSent,
	ConvertedSuffix: engine.Converted,
}

// controller is one phase of admission.
type controller interface {
	path() string
	admit(ctx context.Context, e *engine.Engine, request *engine.Request, route engine.Route) (*engine.Decision, error)
}

type validator struct{}

func (validator) path() string { return ValidatePath }

func (validator) admit(ctx context.Context, e *engine.Engine, request *engine.Request, route engine.Route) (*engine.Decision, error) {
	return e.Validate(ctx, request, route)
}

type mutator struct{}

func (mutator) path() string { return MutatePath }

func (mutator) admit(ctx context.Context, e *engine.Engine, request *engine.Request, route engine.Route) (*engine.Decision, error) {
	return e.Mutate(ctx, request, route)
}

package engine

import (
	"errors"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/engine/internal/patch"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

type plannedMutation struct {
	policies.Mutation
	program *cel.Program
	fixed   *change // It is set when no request can alter the change.
}

// change is the value of a mutation: one of the two.
type change struct {
	jsonPatch     *patch.JSONPatch
	configuration *patch.Configuration
}

func newPlannedMutation(m policies.Mutation, program *cel.Program) (planned plannedMutation) {
	planned = plannedMutation{Mutation: m, program: program}
	// Kubernetes' conversion panics on some values. That must fail only the requests that reach the mutation.
	defer func() { _ = recover() }()
	if v := program.Constant(0); v != nil {
		if fixed, err := planned.convert(v); err == nil {
			planned.fixed = &fixed
		}
	}
	return planned
}

func (m *plannedMutation) evaluate(frame *cel.Frame) (change, error) {
	results, err := frame.Run(celconfig.RuntimeCELCostBudget, m.program)
	switch {
	case err != nil:
		return change{}, err
	case results.Finished == 0:
		return change{}, errors.New(cel.OutOfBudget)
	case m.fixed != nil && !types.IsError(results.Values[0]):
		return *m.fixed, nil
	}
	return m.convert(results.Values[0])
}

func (m *plannedMutation) convert(v ref.Val) (c change, err error) {
	switch {
	case types.IsError(v):
		err = errors.New(m.Expression.Failure(v))
	case m.PatchType == admissionregistrationv1.PatchTypeJSONPatch:
		c.jsonPatch, err = patch.NewJSONPatch(v)
	default:
		c.configuration, err = patch.NewConfiguration(v)
	}
	return c, err
}

func (c change) empty() bool { return c.jsonPatch != nil && c.jsonPatch.Empty() }

func (c change) mayTouchManagedFields() bool {
	if c.jsonPatch != nil {
		return c.jsonPatch.MayTouchManagedFields()
	}
	return c.configuration.MayTouchManagedFields()
}

// applyTo changes an object and gives it the server's defaults. A JSON patch works without a kind, and gives nil if a `test` fails.
func (c change) applyTo(object map[string]any, kind *kinds.Kind) (map[string]any, error) {
	if c.configuration != nil {
		schema, err := kind.Schema()
		if err != nil {
			return nil, apierrors.NewServiceUnavailable(err.Error())
		}
		merged, err := c.configuration.Apply(object, schema)
		if err != nil {
			return nil, err
		}
		return kind.Normalize(object, merged)
	}
	patched, err := c.jsonPatch.Apply(object)
	if patched == nil && !errors.Is(err, patch.ErrMalformed) {
		return nil, err
	}
	if err == nil && kind != nil {
		patched, err = kind.Normalize(object, patched)
	}
	if err != nil {
		return nil, apierrors.NewInternalError(err) // Kubernetes does the same, whatever the failurePolicy.
	}
	return patched, nil
}

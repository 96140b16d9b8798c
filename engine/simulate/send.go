package simulate

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies/object"
)

// decide is Engine.Mutate or Engine.Validate.
type decide func(*engine.Engine, context.Context, *engine.Request, engine.Route) (*engine.Decision, error)

// ask gets the decision of one phase. If some policy is written for another version of a custom kind that needs no webhook
// to convert, it calls once for each version, as kube-apiserver calls celgate.
func (s *Simulator) ask(ctx context.Context, c *call, phase decide, from Request) (*engine.Decision, error) {
	e := s.engine
	if s.native != nil && s.settings.Exempts(c.Namespace) {
		e = s.native
	}
	decision, err := c.send(ctx, e, phase, engine.AllPolicies, from)
	if err != nil || decision.Unknown == nil {
		return decision, err
	}
	kind, err := s.world.Kinds.Kind(ctx, schema.GroupVersionKind(c.Kind))
	if kind == nil || !kind.ConvertsByName() {
		return decision, err
	}
	if decision, err = c.send(ctx, e, phase, engine.AsSent, from); err != nil {
		return nil, err
	}
	for _, other := range s.world.Versions.Equivalents(kind.GroupVersionResource()) {
		if other.Version == kind.Version {
			continue
		}
		converted := c.converted(other.GroupVersion(), decision.Object)
		later, err := converted.send(ctx, e, phase, engine.Converted, from)
		if err != nil {
			return nil, err
		}
		later.Object = inVersion(later.Object, kind.GroupVersion())
		decision.Join(later)
	}
	return decision, nil
}

// converted is the call under another version. mutated takes the place of the object, unless it is nil.
func (c call) converted(to schema.GroupVersion, mutated object.Map) *call {
	if mutated != nil {
		c.object = mutated
	}
	c.RequestKind, c.RequestResource = new(c.Kind), new(c.Resource)
	c.Kind.Version, c.Resource.Version = to.Version, to.Version
	c.object, c.oldObject = inVersion(c.object, to), inVersion(c.oldObject, to)
	return &c
}

func inVersion(o object.Map, version schema.GroupVersion) object.Map {
	if o == nil {
		return nil
	}
	return object.Set(o, "apiVersion", version.String())
}

func (c *call) send(ctx context.Context, e *engine.Engine, phase decide, route engine.Route, from Request) (*engine.Decision, error) {
	request, err := engine.NewRequest(&c.AdmissionRequest, c.object, c.oldObject)
	if err != nil {
		return nil, err
	}
	defer request.Release()
	if from.StoredJSON != nil {
		if err := request.ReadObjectFrom(from.StoredJSON); err != nil {
			return nil, err
		}
	}
	request.Trace, request.Notes, request.Stored = from.Trace, from.Notes, from.Stored
	return phase(e, ctx, request, route)
}

package simulate

import (
	"cmp"
	"context"
	"errors"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/object"
)

// withLimitRanges gives a new Pod its namespace's default resources. kube-apiserver does so before the mutations, and again after them.
func (s *Simulator) withLimitRanges(ctx context.Context, c *call, o object.Map) object.Map {
	if c.kind == nil || c.kind.Resource != "pods" || c.kind.Custom() || c.Operation != admissionv1.Create {
		return o
	}
	return kinds.WithLimitRanges(o, s.world.Objects.Objects(ctx, kinds.LimitRange, c.Namespace))
}

func (s *Simulator) converted(ctx context.Context, mutated object.Map) object.Map {
	kind, _ := s.world.Kinds.Kind(ctx, object.Kind(mutated)) // The mutation has met any error already.
	if kind == nil {
		return mutated
	}
	return kind.Converted(mutated)
}

// prepare does to the mutated object what kube-apiserver does before validating admission.
func (c *call) prepare(mutated object.Map, now time.Time) error {
	c.object = mutated
	if c.kind == nil {
		return nil
	}
	switch written := object.Namespace(mutated); {
	case !c.kind.Namespaced:
		mutated = object.InNamespace(mutated, "")
	case written != "" && c.Namespace != "" && written != c.Namespace:
		return errors.New("the namespace of the provided object does not match the namespace sent on the request")
	default:
		mutated = object.InNamespace(mutated, cmp.Or(c.Namespace, written))
	}
	if c.Operation == admissionv1.Update {
		c.object = updated(c.kind, mutated, c.oldObject, c.SubResource)
		return nil
	}
	c.object = created(c.kind, mutated, now)
	c.Name = cmp.Or(c.Name, object.Name(c.object))
	return nil
}

func created(kind *kinds.Kind, o object.Map, now time.Time) object.Map {
	return kind.Allocated(kind.Created(kinds.Identified(o, now)))
}

// stored is an object some time after its creation: with what the server adds, unless its manifest says otherwise.
func stored(kind *kinds.Kind, decoded, written object.Map, now time.Time) object.Map {
	if hasUID(decoded) {
		return decoded
	}
	o := object.SetKeys(created(kind, decoded, now), "metadata", object.Pick(object.Child(decoded, "metadata"), "creationTimestamp", "generation"))
	if written["status"] != nil {
		o = withStatusOf(o, decoded)
	}
	return kind.Converted(o) // Reading it from storage sets its defaults again.
}

// updated takes a manifest as `kubectl apply` would send it. What the server wrote into the spec of a Job or Pod then stays.
func updated(kind *kinds.Kind, o, old object.Map, subresource string) object.Map {
	if !hasUID(o) && !kind.Custom() && (kind.Kind == "Job" || kind.Kind == "Pod") {
		o = withStatusOf(kind.Created(object.Fill(o, "metadata.uid", object.Get(old, "metadata.uid"))), o)
	}
	return kind.Allocated(kind.Updated(old, o, subresource))
}

func withStatusOf(o, other object.Map) object.Map {
	if other["status"] == nil {
		return o
	}
	return object.Set(o, "status", other["status"])
}

// hasUID tells an object that a server has prepared from one that a person wrote.
func hasUID(o object.Map) bool { return object.Text(o, "metadata.uid") != "" }

package simulate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/celgate/celgate/policies/kinds"
)

// withLimitRanges gives a new Pod its namespace's default resources. kube-apiserver does so before the mutations, and again after them.
func (s *Simulator) withLimitRanges(ctx context.Context, c *call, o object) object {
	if c.kind == nil || c.kind.Resource != "pods" || c.kind.Custom() || c.fields["operation"] != opCreate {
		return o
	}
	return kinds.WithLimitRanges(o, s.objects.Objects(ctx, kinds.LimitRange, text(c.fields, "namespace")))
}

func (s *Simulator) converted(ctx context.Context, mutated object) object {
	if kind, _ := s.kinds.Kind(ctx, kindOf(mutated)); kind != nil { // the mutation has met any error already
		return kind.Converted(mutated)
	}
	return mutated
}

// prepare does to the mutated object what kube-apiserver does before validating admission.
func (c *call) prepare(mutated object) error {
	if mutated == nil {
		return nil
	}
	if c.fields["object"] = mutated; c.kind == nil {
		return nil
	}
	switch namespace, written := text(c.fields, "namespace"), text(mutated, "metadata", "namespace"); {
	case !c.kind.Namespaced:
		mutated = maps.Clone(mutated)
		mutated["metadata"] = without(child(mutated, "metadata"), "namespace")
	case written != "" && namespace != "" && written != namespace:
		return errors.New("the namespace of the provided object does not match the namespace sent on the request")
	default:
		mutated = placed(mutated, namespace)
	}
	if c.fields["operation"] == opUpdate {
		c.fields["object"] = updated(c.kind, mutated, child(c.fields, "oldObject"), text(c.fields, "subResource"))
		return nil
	}
	c.fields["object"] = c.kind.Allocated(created(c.kind, mutated))
	c.fields["name"] = cmp.Or(text(c.fields, "name"), text(c.object(), "metadata", "name"))
	return nil
}

func created(kind *kinds.Kind, o object) object { return kind.Created(kinds.Identified(o, time.Now())) }

// stored is an object some time after its creation: with what the server adds, unless its manifest says otherwise.
func stored(kind *kinds.Kind, decoded, manifest object) object {
	if hasUID(decoded) {
		return decoded
	}
	o := withMetadata(kind.Allocated(created(kind, decoded)), pick(child(decoded, "metadata"), "creationTimestamp", "generation"))
	if manifest["status"] != nil {
		maps.Copy(o, pick(decoded, "status"))
	}
	return kind.Converted(o) // reading it from storage sets its defaults again
}

// updated takes a manifest as `kubectl apply` would send it. What the server wrote into the spec of a Job or Pod then stays.
func updated(kind *kinds.Kind, o, old object, subresource string) object {
	if !hasUID(o) && !kind.Custom() && (kind.Kind == "Job" || kind.Kind == "Pod") {
		applied := kind.Created(withMetadata(o, pick(child(old, "metadata"), "uid")))
		maps.Copy(applied, pick(o, "status"))
		o = applied
	}
	return kind.Allocated(kind.Updated(old, o, subresource))
}

// hasUID tells an object that a server has prepared from one that a person wrote.
func hasUID(o object) bool { return text(o, "metadata", "uid") != "" }

// withMetadata returns a copy of o's top level and metadata, with some fields of metadata set.
func withMetadata(o, fields object) object {
	metadata := object{}
	maps.Copy(metadata, child(o, "metadata"))
	maps.Copy(metadata, fields)
	o = maps.Clone(o)
	o["metadata"] = metadata
	return o
}

func pick(from object, keys ...string) object {
	picked := object{}
	for _, key := range keys {
		if value, ok := from[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

func without(o object, keys ...string) object {
	o = maps.Clone(o)
	for _, key := range keys {
		delete(o, key)
	}
	return o
}

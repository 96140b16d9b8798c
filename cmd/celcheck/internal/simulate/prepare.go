package simulate

import (
	"cmp"
	"maps"
	"reflect"
	"time"

	"github.com/celgate/celgate/policies/kinds"
)

// What a server would draw at random is fixed, so that every run gives the same answer.
const (
	madeUpUID       = "00000000-0000-4000-8000-000000000000"
	generatedSuffix = "xxxxx"
)

// prepare does to the mutated object what kube-apiserver does before validating admission.
func (c *call) prepare(mutated object) {
	switch {
	case mutated == nil:
	case c.kind == nil:
		c.fields["object"] = mutated
	case c.fields["operation"] == opCreate:
		c.fields["object"] = created(c.kind, mutated)
		c.fields["name"] = text(c.object(), "metadata", "name")
	default:
		c.fields["object"] = updated(c.kind, mutated, child(c.fields, "oldObject"), text(c.fields, "subResource"))
	}
}

func created(kind *kinds.Kind, o object) object {
	metadata := object{"uid": madeUpUID, "creationTimestamp": time.Now().UTC().Format(time.RFC3339)}
	if prefix := text(o, "metadata", "generateName"); prefix != "" {
		metadata["name"] = cmp.Or(text(o, "metadata", "name"), prefix+generatedSuffix)
	}
	return kind.Created(withMetadata(o, metadata))
}

// stored is an object some time after its creation: with what the server adds, unless its manifest says otherwise.
func stored(kind *kinds.Kind, decoded, manifest object) object {
	if hasUID(decoded) {
		return decoded
	}
	o := withMetadata(created(kind, decoded), pick(child(decoded, "metadata"), "creationTimestamp", "generation"))
	if manifest["status"] != nil {
		maps.Copy(o, pick(decoded, "status"))
	}
	return o
}

// updated keeps from the old object what an update cannot change.
func updated(kind *kinds.Kind, o, old object, subresource string) object {
	next := o
	if !hasUID(o) {
		next = created(kind, o)
	}
	next = withMetadata(next, pick(child(old, "metadata"), "uid", "creationTimestamp", "generation", "deletionTimestamp", "deletionGracePeriodSeconds"))
	switch {
	case subresource == "status":
		maps.Copy(next, pick(old, "spec"))
		maps.Copy(next, pick(o, "status"))
	case hasStatusSubresource(kind):
		delete(next, "status")
		maps.Copy(next, pick(old, "status"))
	}
	generation, counted := child(old, "metadata")["generation"].(int64)
	if counted && !reflect.DeepEqual(without(next, "metadata", "status"), without(old, "metadata", "status")) {
		next = withMetadata(next, object{"generation": generation + 1})
	}
	return next
}

// hasStatusSubresource is true for a custom kind whose creation drops the status.
func hasStatusSubresource(kind *kinds.Kind) bool {
	return !kind.Custom() || kind.Created(object{"metadata": object{}, "status": object{}})["status"] == nil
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

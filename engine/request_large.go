package engine

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// decodeLarge is for objects that are too deep for the quick parser, or have too many values. They are read by
// Kubernetes' own decoder, so whatever kube-apiserver can store gets a verdict. The rest of the review is read as usual.
func (r *Request) decodeLarge(body []byte) error {
	var objects [2]map[string]any
	for i, path := range []string{"request.object", "request.oldObject"} {
		found := gjson.GetBytes(body, path)
		if !found.IsObject() {
			continue
		}
		start, end := found.Index, found.Index+len(found.Raw)
		if utiljson.Unmarshal(body[start:end], &objects[i]) != nil {
			return values.ErrSyntax
		}
		stub, _ := json.Marshal(object.Pick(objects[i], "apiVersion", "kind")) // They were JSON before.
		body = slices.Concat(body[:start], stub, body[end:])
	}
	if values.HasManyValues(body) {
		return errors.New("it has too many values beside its objects")
	}
	if err := r.decode(body); err != nil {
		return err
	}
	if objects[0] != nil {
		r.memory.sources.object, r.record = WithoutPatchesAnnotation(objects[0]), recordOf(objects[0])
	}
	if objects[1] != nil {
		r.memory.sources.oldObject, r.oldRecord = WithoutPatchesAnnotation(objects[1]), recordOf(objects[1])
	}
	return nil
}

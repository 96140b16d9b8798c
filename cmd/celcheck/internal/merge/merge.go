// Package merge applies patches as kubectl patch does, and finds the patch between two objects.
package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"github.com/celgate/celgate/policies/object"
)

// Apply patches as kubectl does: a list is a JSON patch, and a mapping is merged, strategically if the kind is built in.
func Apply(o object.Map, patch any) (object.Map, error) {
	var apply func(original, patch []byte) ([]byte, error)
	switch patch.(type) {
	case nil:
		return o, nil
	case []any:
		apply = applyOperations
	case object.Map:
		apply = jsonpatch.MergePatch
		if typed := builtinType(o); typed != nil {
			apply = func(a, b []byte) ([]byte, error) { return strategicpatch.StrategicMergePatch(a, b, typed) }
		}
	default:
		return nil, errors.New("a patch is a mapping, or a list of JSON patch operations")
	}
	patched, err := throughJSON(apply, o, patch)
	if err != nil {
		return nil, fmt.Errorf("the patch does not apply: %w", err)
	}
	return patched, nil
}

func applyOperations(original, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, err
	}
	return operations.Apply(original)
}

// Between is the patch with which Apply turns before into after. It is a mapping where one will do, and otherwise a JSON patch.
func Between(before, after object.Map) any {
	create := jsonpatch.CreateMergePatch
	if typed := builtinType(before); typed != nil {
		create = func(a, b []byte) ([]byte, error) { return strategicpatch.CreateTwoWayMergePatch(a, b, typed) }
	}
	if whole, err := throughJSON(create, before, after); err == nil {
		// The order of a list is spelt out only where it is needed.
		short := runtime.DeepCopyJSON(whole)
		dropElementOrder(short)
		for _, patch := range []object.Map{short, whole} {
			if got, err := Apply(before, patch); err == nil && reflect.DeepEqual(got, after) {
				return patch
			}
		}
	}
	// A merge cannot write a null, nor two items with one key.
	var operations []any
	for _, o := range object.Diff(before, after) {
		operation := object.Map{"op": o.Op, "path": o.Path}
		if o.Value != nil {
			operation["value"] = *o.Value
		}
		operations = append(operations, operation)
	}
	return operations
}

func dropElementOrder(patch any) {
	switch patch := patch.(type) {
	case []any:
		for _, item := range patch {
			dropElementOrder(item)
		}
	case object.Map:
		for key, value := range patch {
			if strings.HasPrefix(key, "$setElementOrder/") {
				delete(patch, key)
			}
			dropElementOrder(value)
		}
	}
}

// builtinType is nil for a custom kind.
func builtinType(o object.Map) runtime.Object {
	typed, _ := scheme.Scheme.New(object.Kind(o))
	return typed
}

func throughJSON(combine func(a, b []byte) ([]byte, error), a, b any) (result object.Map, err error) {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	combined, err := combine(encodedA, encodedB)
	if err != nil {
		return nil, err
	}
	err = kjson.UnmarshalCaseSensitivePreserveInts(combined, &result)
	return result, err
}

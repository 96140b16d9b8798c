package policytest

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

// applyPatch patches as kubectl does: a list is a JSON patch, and a mapping is merged, strategically if the kind is built in.
func applyPatch(o object.Map, patch any) (object.Map, error) {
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

// mergePatch is the patch with which applyPatch turns before into after.
func mergePatch(before, after object.Map) (object.Map, error) {
	typed := builtinType(before)
	if typed == nil {
		return throughJSON(jsonpatch.CreateMergePatch, before, after)
	}
	patch, err := throughJSON(func(a, b []byte) ([]byte, error) { return strategicpatch.CreateTwoWayMergePatch(a, b, typed) }, before, after)
	if err != nil {
		return nil, err
	}
	// The order of a list is spelt out only where it is needed.
	short := runtime.DeepCopyJSON(patch)
	dropElementOrder(short)
	if got, err := applyPatch(before, short); err == nil && reflect.DeepEqual(got, after) {
		return short, nil
	}
	return patch, nil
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

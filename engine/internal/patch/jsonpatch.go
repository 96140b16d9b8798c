package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	v4 "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"github.com/celgate/celgate/cel/values"
)

// JSONPatch is the value of a JSONPatch expression, ready to apply.
type JSONPatch struct{ steps []step }

type step struct {
	op, path, from string
	value          json.RawMessage // It is nil when the operation has no value.
}

var errTooLarge = fmt.Errorf("its values add up to more than %d bytes", maxAdded)

// NewJSONPatch converts an expression's value, with Kubernetes' errors.
func NewJSONPatch(v ref.Val) (*JSONPatch, error) {
	list, ok := v.(traits.Lister)
	if !ok {
		return nil, errors.New("type mismatch: JSONPatchType.expression should evaluate to array")
	}
	if values.Size(v, maxAdded) > maxAdded {
		return nil, fmt.Errorf("JSON Patch: %w", errTooLarge)
	}
	p := &JSONPatch{}
	for it := list.Iterator(); it.HasNext() == types.True; {
		native, err := it.Next().ConvertToNative(reflect.TypeFor[*mutation.JSONPatchVal]())
		if err != nil {
			return nil, fmt.Errorf("type mismatch: JSONPatchType.expression should evaluate to array of JSONPatch: %w", err)
		}
		op, ok := native.(*mutation.JSONPatchVal)
		if !ok {
			return nil, fmt.Errorf("type mismatch: JSONPatchType.expression should evaluate to array of JSONPatch, got element of %T", native)
		}
		s := step{op: op.Op, path: op.Path, from: op.From}
		if op.Val != nil {
			if s.value, err = encodeValue(op.Val); err != nil {
				return nil, err
			}
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

func encodeValue(v ref.Val) ([]byte, error) {
	if object, ok := v.(*dynamic.ObjectVal); ok {
		if err := object.CheckTypeNamesMatchFieldPathNames(); err != nil {
			return nil, fmt.Errorf("type mismatch: %w", err)
		}
	}
	native, err := v.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	var encoded []byte
	if err == nil {
		value := native.(*structpb.Value)
		if n := value.GetNumberValue(); math.IsNaN(n) || math.IsInf(n, 0) {
			encoded, err = json.Marshal(value) // Only the error is wanted, since AsInterface would make a string of the value.
		} else {
			encoded, err = json.Marshal(value.AsInterface())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("JSONPath valueExpression evaluated to a type that could not marshal to JSON: %w", err)
	}
	return encoded, nil
}

// Empty reports whether the patch has no steps.
func (p *JSONPatch) Empty() bool { return len(p.steps) == 0 }

// ErrMalformed marks the errors that fail the request in kube-apiserver whatever the failurePolicy.
var ErrMalformed = errors.New("the patch does not give an object")

// Apply returns the patched object. A failed `test` is no error: it leaves the object as it was.
func (p *JSONPatch) Apply(object map[string]any) (map[string]any, error) {
	var excerpt excerpt
	document, err := excerpt.cut(object, p.steps)
	if err == nil {
		document, err = apply(document, p.steps)
	}
	switch {
	case errors.Is(err, v4.ErrTestFailed):
		return object, nil
	case err != nil:
		return nil, fmt.Errorf("JSON Patch: %w", err)
	}
	return excerpt.paste(document)
}

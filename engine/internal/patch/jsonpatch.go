package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	v4 "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"github.com/celgate/celgate/cel/values"
	"github.com/celgate/celgate/policies/object"
)

// JSONPatch is the value of a JSONPatch expression, ready to apply.
type JSONPatch struct{ steps []step }

type step struct {
	op, path, from string
	// An ordinary step has keys, which are those of its path, and content. Any other has value, unless it is nil.
	ordinary bool
	keys     []string
	content  any
	value    json.RawMessage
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
	p := &JSONPatch{steps: make([]step, 0, values.Len(list))}
	for it := list.Iterator(); it.HasNext() == types.True; {
		native, err := it.Next().ConvertToNative(reflect.TypeFor[*mutation.JSONPatchVal]())
		if err != nil {
			return nil, fmt.Errorf("type mismatch: JSONPatchType.expression should evaluate to array of JSONPatch: %w", err)
		}
		op, ok := native.(*mutation.JSONPatchVal)
		if !ok {
			return nil, fmt.Errorf("type mismatch: JSONPatchType.expression should evaluate to array of JSONPatch, got element of %T", native)
		}
		s, err := newStep(op)
		if err != nil {
			return nil, err
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

func newStep(op *mutation.JSONPatchVal) (s step, err error) {
	s = step{op: op.Op, path: op.Path, from: op.From}
	s.ordinary = isOrdinaryPath(s.path) && s.op == "remove" && op.Val == nil
	if op.Val != nil && isOrdinaryPath(s.path) && (s.op == "add" || s.op == "replace" || s.op == "test") {
		s.content, s.ordinary = ordinaryContent(op.Val, site{})
	}
	if s.ordinary {
		s.keys = newRoute(s.path, false).keys
	} else if op.Val != nil {
		s.value, err = encodeValue(op.Val)
	}
	return s, err
}

// isOrdinaryPath is false for a path with an empty key, which json-patch reads in a way of its own.
func isOrdinaryPath(path string) bool {
	return strings.HasPrefix(path, "/") && !strings.HasSuffix(path, "/") && !strings.Contains(path, "//") && utf8.ValidString(path)
}

// MayTouchManagedFields is false when the patch is sure neither to read nor to change them.
func (p *JSONPatch) MayTouchManagedFields() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool {
		return !s.ordinary || s.keys[0] == "metadata" && (len(s.keys) == 1 || s.keys[1] == "managedFields")
	})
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

// Apply returns the patched object. A failed `test` is no error, and gives nil.
func (p *JSONPatch) Apply(object map[string]any) (map[string]any, error) {
	if edited, ok := editDirectly(object, p.steps); ok {
		return edited, nil
	}
	var excerpt excerpt
	document, err := excerpt.cut(object, p.steps)
	if err == nil {
		document, err = apply(document, p.steps)
	}
	switch {
	case errors.Is(err, v4.ErrTestFailed):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("JSON Patch: %w", err)
	}
	return excerpt.paste(document)
}

// AsEncoded gives an object as it reads after a trip through JSON, which Kubernetes makes for each JSON patch:
// the nil lists that configurations have put in since the original become null.
func AsEncoded(current, original any) any {
	if object.Same(current, original) {
		return current
	}
	switch current := current.(type) {
	case map[string]any:
		before, _ := original.(map[string]any)
		return edit(current, current, func(key string, v any) any { return AsEncoded(v, before[key]) })
	case []any:
		if current == nil {
			return nil
		}
		before, _ := original.([]any)
		list := object.ListEdit{Items: current}
		for i, item := range current {
			var was any
			if i < len(before) {
				was = before[i]
			}
			list.Set(i, AsEncoded(item, was))
		}
		return list.Items
	}
	return current
}

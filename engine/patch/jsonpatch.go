package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
)

// JSONPatch is the value of a JSONPatch expression, ready to apply.
type JSONPatch struct{ steps []step }

type step struct {
	op, path, from string
	value          json.RawMessage // nil when not given
}

// NewJSONPatch converts an expression's value, with Kubernetes' errors.
func NewJSONPatch(v ref.Val) (*JSONPatch, error) {
	list, ok := v.(traits.Lister)
	if !ok {
		return nil, errors.New("type mismatch: JSONPatchType.expression should evaluate to array")
	}
	p, size := &JSONPatch{}, 0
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
		if size += len(s.value); size > maxCopied {
			return nil, fmt.Errorf("JSON Patch: its values add up to more than %d bytes", maxCopied)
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
			encoded, err = json.Marshal(value) // for its error: AsInterface would make a string of it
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

// ErrNotAnObject is the error of a patch that replaces the whole object with a list.
var ErrNotAnObject = errors.New("the patched document is not an object")

// Apply returns the patched object. A failed `test` is no error: it leaves the object as it was.
func (p *JSONPatch) Apply(object map[string]any) (map[string]any, error) {
	var excerpt excerpt
	document, err := excerpt.cut(object, p.steps)
	if err == nil {
		document, err = applyAsKubernetes(document, p.steps)
	}
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return object, nil
	case err != nil:
		return nil, fmt.Errorf("JSON Patch: %w", err)
	}
	return excerpt.paste(document)
}

// maxCopied is kube-apiserver's bound on what one patch may add by `copy`.
const maxCopied = 3 << 20

func apply(document []byte, steps ...step) ([]byte, error) {
	operations := make(jsonpatch.Patch, len(steps))
	for i, s := range steps {
		operations[i] = jsonpatch.Operation{"op": quoted(s.op), "path": quoted(s.path)}
		if s.from != "" {
			operations[i]["from"] = quoted(s.from)
		}
		if s.value != nil {
			operations[i]["value"] = &s.value
		}
	}
	return operations.ApplyWithOptions(document, &jsonpatch.ApplyOptions{SupportNegativeIndices: true, AccumulatedCopySizeLimit: maxCopied, EscapeHTML: true})
}

func quoted(text string) *json.RawMessage {
	raw, _ := jsontext.AppendQuote(json.RawMessage(nil), text) // it only replaces invalid UTF-8
	return (*json.RawMessage)(&raw)
}

// applyAsKubernetes gives the results and errors of json-patch v4, which Kubernetes uses.
// The versions agree on ordinary steps that succeed, so those take one call.
func applyAsKubernetes(document []byte, steps []step) ([]byte, error) {
	if !slices.ContainsFunc(steps, step.unusual) {
		var tooLarge *jsonpatch.AccumulatedCopySizeError
		if patched, err := apply(document, steps...); err == nil || errors.As(err, &tooLarge) {
			return patched, err
		}
	}
	copied := 0
	for _, s := range steps {
		patched, err := s.applyAsKubernetes(document)
		if err != nil {
			return nil, err
		}
		if s.op == "copy" {
			if copied += max(len(patched)-len(document), 0); copied > maxCopied {
				return nil, jsonpatch.NewAccumulatedCopySizeError(maxCopied, int64(copied))
			}
		}
		document = patched
	}
	return document, nil
}

var null = json.RawMessage("null")

func (s step) unusual() bool {
	takesValue := s.op == "add" || s.op == "replace" || s.op == "test"
	return s.path == "" || (takesValue && (s.value == nil || string(s.value) == "null"))
}

var v4Words = strings.NewReplacer(
	"unable to remove nonexistent key", "Unable to remove nonexistent key",
	"unable to get nonexistent key", "Unable to remove nonexistent key",
)

func (s step) applyAsKubernetes(document []byte) ([]byte, error) {
	switch {
	case s.path == "" && s.op != "replace" && s.op != "test":
		// v4 finds no place for the empty path. Neither version does for a path without a slash.
		s.path = marker
		_, err := s.applyAsKubernetes(document)
		return nil, errors.New(strings.ReplaceAll(err.Error(), marker, ""))
	case s.op == "test" && string(s.value) == "null":
		s.value = *quoted(marker) // in v4 nothing equals null
	case s.op != "test" && s.value == nil:
		s.value = null
	}
	patched, err := apply(document, s)
	switch {
	case err == nil || errors.Is(err, jsonpatch.ErrTestFailed):
		return patched, err
	case s.op == "replace" && lacksKey(document, s.path):
		return apply(document, step{op: "add", path: s.path, value: s.value})
	case s.op == "copy" && strings.Contains(err.Error(), "unable to get nonexistent key"):
		return copyNothing(document, s.path)
	case s.op == "copy" && strings.Contains(err.Error(), "is missing from path"):
		return nil, fmt.Errorf("copy operation does not apply: doc is missing from path: %s: %w", s.from, jsonpatch.ErrMissing)
	}
	return nil, errors.New(v4Words.Replace(err.Error()))
}

// lacksKey reports whether path ends in an object that does not have its last key.
func lacksKey(document []byte, path string) bool {
	_, err := apply(document, step{op: "test", path: path})
	return err == nil
}

// copyNothing is v4's copy from a missing key, which adds a null.
func copyNothing(document []byte, path string) ([]byte, error) {
	scratch := "/scratch" + marker // the marker itself is a key of the excerpt
	patched, err := apply(document, step{op: "add", path: scratch, value: null}, step{op: "copy", from: scratch, path: path})
	if err != nil {
		return nil, err
	}
	return apply(patched, step{op: "remove", path: scratch})
}

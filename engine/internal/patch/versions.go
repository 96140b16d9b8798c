package patch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v5 "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json/jsontext"
	v4 "gopkg.in/evanphx/json-patch.v4"

	"github.com/celgate/celgate/cel/values"
)

// maxAdded is kube-apiserver's bound on what one patch may add by `copy`. celgate holds a mutation's values to it too.
const maxAdded = values.MaxObjectBytes

// v4 keeps its limit in a global, which kube-apiserver sets too.
func init() { v4.AccumulatedCopySizeLimit = maxAdded }

// apply gives the results and errors of json-patch v4, which Kubernetes uses. v5 is faster, and the two agree
// on ordinary steps that succeed. Every other patch is left to v4.
func apply(document []byte, steps []step) (patched []byte, err error) {
	if !slices.ContainsFunc(steps, step.isRare) {
		options := &v5.ApplyOptions{SupportNegativeIndices: true, EscapeHTML: true}
		if patched, err := v5.Patch(operations[v5.Operation](steps)).ApplyWithOptions(document, options); err == nil {
			return patched, nil
		}
	}
	defer func() {
		if r := recover(); r != nil { // json-patch v4 panics on some nulls, and kube-apiserver then fails the request.
			err = fmt.Errorf("%w: %v", ErrMalformed, r)
		}
	}()
	return v4.Patch(operations[v4.Operation](steps)).Apply(document)
}

// isRare reports whether the two versions might both accept a step and give different results.
// They differ over empty keys, and over null wherever a step reads a value.
func (s step) isRare() bool {
	switch {
	case !strings.HasPrefix(s.path, "/"), strings.HasSuffix(s.path, "/"), strings.Contains(s.path, "//"):
		return true
	case s.op == "add" || s.op == "replace":
		return s.value == nil || string(s.value) == "null"
	}
	return s.op != "remove"
}

func operations[Operation ~map[string]*json.RawMessage](steps []step) []Operation {
	all := make([]Operation, len(steps))
	for i, s := range steps {
		all[i] = Operation{"op": quoted(s.op), "path": quoted(s.path)}
		if s.from != "" {
			all[i]["from"] = quoted(s.from)
		}
		if s.value != nil {
			all[i]["value"] = &s.value
		}
	}
	return all
}

func quoted(text string) *json.RawMessage {
	raw, _ := jsontext.AppendQuote(json.RawMessage(nil), text) // It only replaces invalid UTF-8.
	return (*json.RawMessage)(&raw)
}

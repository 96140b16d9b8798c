package patch

import (
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	v4 "gopkg.in/evanphx/json-patch.v4"

	"github.com/celgate/celgate/cel/values"
)

// maxAdded is kube-apiserver's bound on what one patch may add by `copy`. celgate holds a mutation's values to it too.
const maxAdded = values.MaxObjectBytes

// v4 keeps its limit in a global, which kube-apiserver sets too.
func init() { v4.AccumulatedCopySizeLimit = maxAdded }

// apply gives the results and errors of json-patch v4, which Kubernetes uses.
func apply(document []byte, steps []step) (patched []byte, err error) {
	defer func() {
		if r := recover(); r != nil { // json-patch v4 panics on some nulls, and kube-apiserver then fails the request.
			err = fmt.Errorf("%w: %v", ErrMalformed, r)
		}
	}()
	return operations(steps).Apply(document)
}

func operations(steps []step) v4.Patch {
	all := make(v4.Patch, len(steps))
	for i, s := range steps {
		all[i] = v4.Operation{"op": quoted(s.op), "path": quoted(s.path)}
		if s.from != "" {
			all[i]["from"] = quoted(s.from)
		}
		if s.ordinary && s.content != nil {
			s.value, _ = json.Marshal(s.content) // It has only what JSON has.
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

package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/object"
)

func TestManyDocumentsKeepTheirOrderAndPositions(t *testing.T) {
	const count, inJSON = 3000, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c%04d"}}`
	for form, step := range map[string]manifest.Position{
		"apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: c%04d}\r\n--- # next\r\n": {Line: 4},
		inJSON + "\n": {Line: 1},
		inJSON:        {Column: len(fmt.Sprintf(inJSON, 0))},
	} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, form, i)
		}
		at := func(i int) manifest.Position {
			return manifest.Position{File: "f", Line: 1 + i*step.Line, Column: 1 + i*step.Column}
		}
		objects, findings := manifest.ReadObjects([]manifest.Source{{Name: "f", Data: []byte(text.String() + `{"kind": "Pod"}`)}}, nil)
		if len(objects) != count || len(findings) != 1 || findings[0].Position != at(count) {
			t.Fatalf("%q: got %d objects and %v", form, len(objects), findings)
		}
		for i, o := range objects {
			if object.Name(o.Content) != fmt.Sprintf("c%04d", i) || o.Position != at(i) {
				t.Fatalf("%q: object %d is %v", form, i, o)
			}
		}
	}
}

package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	v4 "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apiserver/pkg/cel/mutation"

	"github.com/celgate/celgate/cel/values"
)

const sample = `{"": {"name": "e"}, "kept": {"a": 1}, "spec": {"": {"": 1, "kept": 1}, "a/b": "x", "inner": {"kept": 1, "name": "n"},
	"items": [{"kept": 1, "name": "a"}, {"tags": ["t"]}, null], "managedFields": [{"kept": 1, "name": "a"}, {"name": "b"}], "nothing": null, "text": "\u003ct\u003e"}}`

func everyStep() (steps []step) {
	paths := []string{
		"/fresh", "/spec/text", "/spec/fresh", "/spec/nothing", "/spec/nothing/name", "/spec/a~1b", "/spec/inner", "/spec/inner/name", "/spec/absent/name", "/spec/text/name",
		"/spec/items", "/spec/items/0", "/spec/items/2", "/spec/items/2/name", "/spec/items/3", "/spec/items/-", "/spec/items/-1", "/spec/items/-4", "/spec/items/01", "/spec/items/9",
		"/spec/items/x", "/spec/items/0/name", "/spec/items/1/tags/0", "/spec/managedFields", "/spec/managedFields/0/name", "/spec/managedFields/-",
		"", "/", "//name", "/spec/", "/spec//", "/spec//name", "/spec/inner//name", "spec", "spec/text",
	}
	for _, path := range paths {
		steps = append(steps, mustStep(&mutation.JSONPatchVal{Op: "remove", Path: path}), step{op: "mend", path: path})
		for _, from := range paths {
			steps = append(steps, step{op: "copy", path: path, from: from}, step{op: "move", path: path, from: from})
		}
		for _, op := range []string{"add", "replace", "test"} {
			steps = append(steps, step{op: op, path: path})
			for _, value := range []string{`"\u003ct\u003e"`, `"other"`, `true`, `null`, `[]`, `{"kept":1,"name":"n"}`, `{"name":null,"managedFields":[{"a":1}]}`} {
				steps = append(steps, mustStep(&mutation.JSONPatchVal{Op: op, Path: path, Val: values.FromValidJSON(value)}))
			}
		}
	}
	return steps
}

func mustStep(op *mutation.JSONPatchVal) step {
	s, err := newStep(op)
	if err != nil {
		panic(err)
	}
	return s
}

const requestFails = "the request fails"

// asKubernetes applies v4 to the whole object, and words the result as asCelgate does.
func asKubernetes(steps []step) (result string) {
	defer func() {
		if recover() != nil {
			result = requestFails
		}
	}()
	text, err := operations(steps).Apply([]byte(sample))
	if errors.Is(err, v4.ErrTestFailed) {
		text = []byte(sample)
	} else if err != nil {
		return "JSON Patch: " + err.Error()
	}
	var object map[string]any
	if json.Unmarshal(text, &object) != nil || object == nil {
		return requestFails
	}
	return fmt.Sprint(object)
}

func asCelgate(t *testing.T, steps []step) string {
	var object map[string]any
	if err := json.Unmarshal([]byte(sample), &object); err != nil {
		t.Fatal(err)
	}
	before := fmt.Sprint(object)
	patched, err := (&JSONPatch{steps}).Apply(object)
	if fmt.Sprint(object) != before {
		t.Fatalf("%v changed its input", steps)
	}
	switch {
	case errors.Is(err, ErrMalformed):
		return requestFails
	case err != nil:
		return err.Error()
	case patched == nil:
		return before
	}
	return fmt.Sprint(patched)
}

// Each step runs alone, and then after one or two that succeed, since few random patches succeed as a whole.
func TestStepsGiveWhatKubernetesGets(t *testing.T) {
	changes := func(steps ...step) bool {
		got, want := asCelgate(t, steps), asKubernetes(steps)
		if got != want {
			t.Fatalf("%v\n got %s\nwant %s", steps, got, want)
		}
		return got[:len("map")] == "map" && got != asKubernetes(nil)
	}
	var changing, ordinary, direct []step
	all := everyStep()
	for _, s := range all {
		if changes(s) {
			changing = append(changing, s)
			if s.ordinary {
				direct = append(direct, s)
			}
		}
		if s.ordinary {
			ordinary = append(ordinary, s)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(from []step) step { return from[random.IntN(len(from))] }
	for range 3000 {
		changes(pick(changing), pick(all))
		changes(pick(changing), pick(changing), pick(all))
		changes(pick(ordinary), pick(ordinary))
		changes(pick(direct), pick(direct), pick(direct), pick(ordinary))
	}
}

package patch

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	v4 "gopkg.in/evanphx/json-patch.v4"
)

const sample = `{"kept": {"a": 1}, "spec": {"a/b": "x", "inner": {"kept": 1, "name": "n"}, "items": [{"kept": 1, "name": "a"}, {"tags": ["t"]}], "nothing": null, "text": "t"}}`

func everyStep() (steps []step) {
	paths := []string{
		"/fresh", "/spec/text", "/spec/fresh", "/spec/nothing", "/spec/nothing/name", "/spec/a~1b", "/spec/inner", "/spec/inner/name", "/spec/absent/name", "/spec/text/name",
		"/spec/items", "/spec/items/0", "/spec/items/2", "/spec/items/-", "/spec/items/-1", "/spec/items/9", "/spec/items/x", "/spec/items/0/name", "/spec/items/1/tags/0",
	}
	for _, path := range paths {
		steps = append(steps, step{op: "remove", path: path})
		for _, from := range paths {
			steps = append(steps, step{op: "copy", path: path, from: from}, step{op: "move", path: path, from: from})
		}
		for _, value := range []string{`"t"`, `null`, `[]`, `{"name": "n", "kept": 1}`} {
			for _, op := range []string{"add", "replace", "test"} {
				steps = append(steps, step{op: op, path: path, value: json.RawMessage(value)})
			}
		}
	}
	return steps
}

// applyV4 gives "" where the patch fails. A failed test changes nothing.
func applyV4(steps []step) (patched string) {
	defer func() { _ = recover() }() // v4 panics on some nulls
	var operations v4.Patch
	for _, s := range steps {
		operations = append(operations, v4.Operation{"op": quoted(s.op), "path": quoted(s.path), "from": quoted(s.from), "value": &s.value})
	}
	text, err := operations.Apply([]byte(sample))
	if errors.Is(err, v4.ErrTestFailed) {
		return sample
	}
	return string(text)
}

// Each step runs alone, and then those that succeed run in pairs, since few random patches succeed as a whole.
func TestStepsGiveWhatKubernetesGets(t *testing.T) {
	sorted := func(text string) string {
		var object any
		_ = json.Unmarshal([]byte(text), &object) // a failure stays nil
		encoded, _ := json.Marshal(object)
		return string(encoded)
	}
	changes := func(steps ...step) bool {
		var object map[string]any
		if err := json.Unmarshal([]byte(sample), &object); err != nil {
			t.Fatal(err)
		}
		patched, _ := (&JSONPatch{steps}).Apply(object)
		got, _ := json.Marshal(patched)
		want := sorted(applyV4(steps))
		if string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", steps, got, want)
		}
		return patched != nil && want != sorted(sample)
	}
	var changing []step
	all := everyStep()
	for _, s := range all {
		if changes(s) {
			changing = append(changing, s)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		first, second := changing[random.IntN(len(changing))], all[random.IntN(len(all))]
		// docs/policies.md lists these as differences.
		intoNull := string(first.value) == "null" && (strings.HasPrefix(second.path, first.path+"/") || strings.HasPrefix(second.from, first.path+"/"))
		if !intoNull && (string(first.value) != "[]" || string(second.value) != "null") {
			changes(first, second)
		}
	}
}

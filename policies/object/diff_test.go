package object

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(text string) (object map[string]any) {
	must(0, json.Unmarshal([]byte(text), &object))
	return object
}

func TestDiffIsMinimal(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":{"b":[1,{"c":null}]}}`, `{"a":{"b":[1,{"c":null}]}}`, `null`},
		{`{"a":1,"z":1}`, `{"a":null,"x/y~":{}}`, `[{"op":"replace","path":"/a","value":null},{"op":"add","path":"/x~1y~0","value":{}},{"op":"remove","path":"/z"}]`},
		{`{"l":[1,2,3]}`, `{"l":[0,1,2,3]}`, `[{"op":"add","path":"/l/0","value":0}]`},
		{`{"l":[1,2,3]}`, `{"l":[1,3]}`, `[{"op":"remove","path":"/l/1"}]`},
		{`{"l":[{"x":1},{"x":2}]}`, `{"l":[{"x":9},{"x":2},{"x":3}]}`, `[{"op":"replace","path":"/l/0/x","value":9},{"op":"add","path":"/l/2","value":{"x":3}}]`},
		{`{"l":[{"name":"app"}]}`, `{"l":[{"name":"side"},{"name":"app","tty":true}]}`, `[{"op":"add","path":"/l/0","value":{"name":"side"}},{"op":"add","path":"/l/1/tty","value":true}]`},
	} {
		if got := string(must(json.Marshal(Diff(parse(c.before), parse(c.after))))); got != c.want {
			t.Errorf("%s to %s:\n got %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}

func TestDiffLeadsFromOneObjectToTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var value func(depth int) any
	value = func(depth int) any {
		switch kind := random.IntN(2 + depth); {
		case kind < 2:
			return []any{nil, true, "a", "b", 1.0}[random.IntN(5)]
		case kind%2 == 0:
			list := make([]any, random.IntN(5))
			for i := range list {
				list[i] = value(depth - 1)
			}
			return list
		}
		return map[string]any{"name": value(0), []string{"x", "~/"}[random.IntN(2)]: value(depth - 1)}
	}
	for range 3000 {
		before, after := map[string]any{"l": []any{value(3), value(2)}}, map[string]any{"l": []any{value(2), value(3), value(1)}[random.IntN(3):]}
		operations := must(json.Marshal(Diff(before, after)))
		got := must(json.Marshal(parse(string(must(must(jsonpatch.DecodePatch(operations)).Apply(must(json.Marshal(before))))))))
		if want := must(json.Marshal(after)); string(got) != string(want) {
			t.Fatalf("%s on %v gives %s, want %s", operations, before, got, want)
		}
	}
}

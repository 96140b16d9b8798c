package values

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func parse(t *testing.T, d *Document, text string) *Map {
	t.Helper()
	root, err := d.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return d.Value(root).(*Map)
}

// What Kubernetes' decoder accepts must read the same here, and nothing may panic.
func FuzzParse(f *testing.F) {
	f.Add(`{"a":[1,-0,1.0,1e2,9223372036854775807,9223372036854775808,0.1,2.2250738585072011e-308],"k\u00e9y":"\u003c\ud83d\ude00\n","n":null,"o":{},"a\\":true}`)
	f.Add(`{"a":{"managedFields":[{"f:x]":{"managedFields":[]}},"\"]"],"z":1},"b\"managedFields":[1],"myFields":[2],"managedFields":[3.5]}`)
	f.Add(`{"managedFields":[{"unfinished":`)
	f.Add(`{"twice":1,"twice":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		var d Document
		root, err := d.Parse([]byte(text))
		if err != nil {
			return
		}
		got := Native(d.Value(root))
		var want any
		// kube-apiserver never sends invalid UTF-8 or half a surrogate pair, which its decoder would replace.
		if utiljson.Unmarshal([]byte(text), &want) == nil && !strings.ContainsRune(fmt.Sprint(want), '\uFFFD') && !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	})
}

func TestErrorsQuoteNothing(t *testing.T) {
	for _, text := range []string{`{"password": hunter2}`, strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1)} {
		if _, err := new(Document).Parse([]byte(text)); !errors.Is(err, ErrSyntax) || err.Error() != ErrSyntax.Error() {
			t.Errorf("got %v", err)
		}
	}
}

func TestStringsOutliveTheDocument(t *testing.T) {
	var d Document
	first := parse(t, &d, `{"key":"value"}`)
	key, value, native := first.KeyAt(0), first.Field("key"), first.Value()
	d.Reset()
	parse(t, &d, `{"XXX":"XXXXX"}`).Value()
	if got := fmt.Sprintln(key, value, native); got != "key value map[key:value]\n" {
		t.Errorf("got %s", got)
	}
}

func TestALargeMapGetsAnIndex(t *testing.T) {
	var text []string
	for i := range 10 * scanLimit {
		text = append(text, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	m := parse(t, new(Document), "{"+strings.Join(text, ",")+"}")
	for i := range 10 * scanLimit {
		if got := m.Field(fmt.Sprint("k", i)); got != types.Int(i) {
			t.Fatalf("k%d is %v", i, got)
		}
	}
	if m.index == nil || m.Field("absent") != nil {
		t.Error("it is still scanned, or finds what is not there")
	}
}

func TestPartialReportsGuesses(t *testing.T) {
	name, labels := types.String("name"), types.String("labels")
	for what, c := range map[string]struct {
		read    func(traits.Mapper)
		guesses bool
	}{
		"a known field":     {func(m traits.Mapper) { m.Get(labels).(traits.Mapper).Get(name) }, false},
		"an unknown field":  {func(m traits.Mapper) { m.Find(name) }, true},
		"an unknown label":  {func(m traits.Mapper) { m.Get(labels).(traits.Mapper).Contains(labels) }, true},
		"number of labels":  {func(m traits.Mapper) { m.Get(labels).(traits.Mapper).Size() }, true},
		"all of the labels": {func(m traits.Mapper) { m.Get(labels).(traits.Mapper).Iterator() }, true},
	} {
		guessed := false
		c.read(Partial(map[string]any{"labels": map[string]any{"name": "shop"}}, func() { guessed = true }).(traits.Mapper))
		if guessed != c.guesses {
			t.Errorf("%s: guessed is %v", what, guessed)
		}
	}
}

// Long lists are cut out of the text by their brackets, so brackets, quotes and backslashes within strings must not mislead.
func TestListsThatAreParsedLaterReadTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range random.IntN(12) {
			s += []string{"[", "]", `"`, `\`, `\\`, "+1", "{", "padding of some length"}[random.IntN(8)]
		}
		return s
	}
	var value func(depth int) any
	value = func(depth int) any {
		items, entries := []any{}, map[string]any{}
		for i := random.IntN(4); i > 0 && depth > 0; i-- {
			items, entries[text()] = append(items, value(depth-1)), value(depth-1)
		}
		return []any{items, entries, text(), int64(depth)}[random.IntN(4)]
	}
	var d Document
	deferred := 0
	for range 1000 {
		want := map[string]any{text(): value(3), "list": []any{value(2), text()}}
		encoded, _ := utiljson.Marshal(want)
		got := parse(t, &d, string(encoded))
		if settle(got); !reflect.DeepEqual(got.Value(), want) {
			t.Fatalf("%s reads as %v", encoded, got)
		}
		deferred += d.deferred.used
		d.Reset()
	}
	if deferred < 100 {
		t.Errorf("only %d lists were parsed later", deferred)
	}
}

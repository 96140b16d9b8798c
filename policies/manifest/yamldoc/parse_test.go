package yamldoc_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies/manifest/yamldoc"
)

func parse(t *testing.T, text string) *yamldoc.Node {
	t.Helper()
	root, duplicates, err := yamldoc.Parse(text)
	if err != nil || duplicates != nil {
		t.Fatalf("Parse(%q): error %v, duplicates %v", text, err, duplicates)
	}
	return root
}

func TestValuesAreThoseOfKubernetes(t *testing.T) {
	for _, text := range []string{
		"[y, n, yes, No, ON, off, true, False, yEs, 'yes', !!str on, !!bool yes]",
		"[1, -1, 0x1F, 0755, 0o17, 0b11, 1_000, 08, 1.0, 1.5, .5, 1e3, 1e30, 9223372036854775807, 18446744073709551615, 1:30, +1]",
		"[~, null, Null, '', 2024-01-02, 2024-01-02T03:04:05Z, !!binary aGk=, !custom text, <<, =]",
		"{on: a, 1: b, 1.5: c, 2024-01-02: d, '<<': e}",
		"base: &b {x: 1, z: 2}\nafter: {<<: *b, x: 3}\nbefore: {x: 3, <<: *b}\nmany: {<<: [{x: 4}, *b]}",
		"a: &v one\nb: *v\nc: &v two\nd: *v\n*v : key",
		"a: |\r\n  one\r\n  two\r\nb: >-\r\n  one\r\n  two\r\n",
		"a: 1\n...\n",
		`{"a": [1, 1.0, 1.5, 1e3, null, true, "yes"], "b": {}}`,
	} {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var want any
		if err := utiljson.Unmarshal(encoded, &want); err != nil {
			t.Fatal(err)
		}
		if got := parse(t, text).Value(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %#v\nwant %#v", text, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, test := range []struct{ text, at, want string }{
		{"a:\n  b: 1\n  c: 2\n d: 3\n", "d: 3", "invalid YAML: did not find expected key"},
		{"a: 1\nb: c: d\n", "b: c", "invalid YAML: mapping values are not allowed in this context"},
		{"a:\n\tb: 1\n", "b: 1", "invalid YAML: found character that cannot start any token (indent with spaces, not tabs)"},
		{"a:\u00a01\nb: 2\n", "b: 2", "invalid YAML: mapping values are not allowed in this context (the document has no-break spaces, U+00A0, where YAML needs plain ones)"},
		{"a: 1\nb: 'open\nc: 2\n", "b: 'open", "invalid YAML: found unexpected end of stream"},
		{"a: 1\nb: [1, 2\nc: 2\n", "b: [1", "invalid YAML: did not find expected ',' or ']'"},
		{"a: 1\nb\n\nc: 2\n", "b\n", "invalid YAML: could not find expected ':'"},
		{"a: 1\nb: *gone\n", "*gone", "invalid YAML: unknown anchor 'gone' referenced"},
		{"a: 1\nb: x\x1b\n", "\x1b", "invalid YAML: control characters are not allowed"},
		{"a: &a [*a]", "*a", "invalid YAML: anchor 'a' contains itself"},
		{"a: {<<: 1}", "<<", "invalid YAML: << needs a mapping or a list of mappings"},
		{"a: {{ .Values.a }}", "{ .Values", "invalid YAML: a key cannot be a mapping"},
		{"a: .inf", ".inf", ".inf is not a number that JSON can hold; put it in quotes"},
		{"a: 1\n--- {b: 2}", "--- {b", `invalid YAML: documents are separated by a line that holds only "---"`},
		{`{"a": 1e999}`, "1e999", "the number is out of range"},
		{bomb, "*a3", "aliases expand the document too far: the limit is 100 times its size, and 3 MiB"},
	} {
		_, _, err := yamldoc.Parse(test.text)
		if err == nil {
			t.Errorf("%q: no error", test.text)
		} else if err.Message != test.want || !strings.HasPrefix(test.text[err.Offset:], test.at) {
			t.Errorf("%q:\n got %s at %.20q\nwant %s at %q", test.text, err, test.text[err.Offset:], test.want, test.at)
		}
	}
}

func TestOffsetsOfEveryStyleOfScalar(t *testing.T) {
	for _, text := range []string{
		"k: é X b",
		"k: a\n  b\n\n  c X",
		"k: 'it''s\n  ''X'''",
		`k: "\"a\"\n\t\\ \x20\u00e9\U0001F600 \` + "\n" + `  \ X"`,
		"k: |2+ # X\n    a\n\n  # b\n  X\n\n",
		"k: >-\r\n  a\r\n  b\r\n\r\n    X\r\n",
		"k: &X !!str\n  # X\n  \"a X\"",
		"é: 'a\u2028b'\nk: X",
		"a: &a |\n  b X\nk: *a",
		`{"a": "é", "k": "\ud83d\ude00\/\n X"}`,
	} {
		node := parse(t, text).Get("k")
		got := node.Offsets()[strings.Index(node.Scalar.(string), "X")]
		if want := strings.LastIndex(text, "X"); got != want {
			t.Errorf("%q: X is at %d, want %d", text, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"---\na: 1\n--- # next\r\nb: |\n  ---\n---": {"", "a: 1\n", "b: |\n  ---\n", ""},
		"a: 1\n---\n\ufeffb: 2":                     {"a: 1\n", "b: 2"},
		"{\"a\": 1}\n{\"b\": 2}\n":                  {`{"a": 1}`, `{"b": 2}`},
		"{\"a\": 1}\n---\n{b: 2}":                   {"{\"a\": 1}\n", "{b: 2}"},
	} {
		var got []string
		for _, document := range yamldoc.Split(text) {
			got = append(got, document.Text)
			if !strings.HasPrefix(text[document.Offset:], document.Text) {
				t.Errorf("%q: %q is not at offset %d", text, document.Text, document.Offset)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFind(t *testing.T) {
	const text = "a: {b: [x, {c: 1}], b.c: 2, 'd[0]': 3}"
	for _, test := range []struct {
		path, at string
		whole    bool
	}{
		{"a.b[1].c", "c: 1", true},
		{"a.b.c", "b.c", true},
		{"a[b.c]", "b.c", true},
		{"a.d[0]", "'d[0]'", true},
		{"a.b[2]", "b: [", false},
		{"a.bb", "a: {", false},
	} {
		found, whole := parse(t, text).Find(test.path)
		if whole != test.whole || !strings.HasPrefix(text[found.Offset:], test.at) {
			t.Errorf("%s: got %q, %t; want %q, %t", test.path, text[found.Offset:], whole, test.at, test.whole)
		}
	}
}

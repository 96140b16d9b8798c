package cel_test

import (
	"context"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/cel/values"
)

const stored = `{"metadata":{"name":"a","namespace":"n","labels":{"x":"1","y":"2"}},` +
	`"spec":{"rules":[{"host":"h","paths":[1,2]},{"host":"i"}],"size":3},"status":{"ok":true}}`

// twice finds one object two times.
type twice struct{ text string }

func (f *twice) Find(_ context.Context, _ cel.Inputs, q cel.Query) ([]ref.Val, int, error) {
	if q.Name == "missing" {
		return nil, 0, nil
	}
	return []ref.Val{values.FromValidJSON(f.text), values.FromValidJSON(f.text)}, 2, nil
}

func compileExtended(t *testing.T, source string, variables ...cel.Variable) *cel.Expression {
	t.Helper()
	e, err := cel.Compile(source, cel.Anything, cel.Options{Extended: true, Variables: variables})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// evaluateExtended requires the same value and cost from the graph and from cel-go's interpreter.
func evaluateExtended(t *testing.T, e *cel.Expression, text string, variables ...cel.Variable) string {
	t.Helper()
	program := cel.NewPlanner(cel.Newest).Program(&cel.Scope{Finder: &twice{text}, Variables: variables}, e)
	var frame cel.Frame
	frame.Begin(t.Context(), nil, 0)
	fast, _ := frame.Run(1e6, program)
	got := cel.Format(fast.Values[0])
	if exact, _ := frame.RunTracked(1e6, program); cel.Format(exact.Values[0]) != got || exact.Cost != fast.Cost {
		t.Errorf("%s: the graph gives %s for %d, and cel-go %s for %d", e.Source, got, fast.Cost, cel.Format(exact.Values[0]), exact.Cost)
	}
	return got
}

func TestExtendedFunctions(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	parts := func(image string) string {
		return "[image('" + image + "')].map(i, [i.registry(), i.repository(), i.tag(), i.identifier(), i.digest(), string(i.containsDigest())])[0].join(' ')"
	}
	for source, want := range map[string]string{
		parts("nginx"):                                          `"index.docker.io library/nginx latest latest  false"`,
		parts("localhost:5000/a/b:1"):                           `"localhost:5000 a/b 1 1  false"`,
		parts("a.io:1/b/c@" + digest):                           `"a.io:1 b/c  ` + digest + " " + digest + ` true"`,
		parts("a.io/b/c:2@" + digest):                           `"a.io b/c 2 ` + digest + " " + digest + ` true"`,
		"[isImage('a b'), isImage('ab')]":                       "[false,true]",
		"image('ab') == image('ab:latest')":                     "true",
		"parseImageReference('A B').tag()":                      "error: could not parse reference: A B",
		"sha256('a').substring(0, 8)":                           `"ca978112"`,
		"hash.md5('a') + sha1('').charAt(0)":                    `"0cc175b9c0f1b6a831c399e269772661d"`,
		`json.unmarshal('{"a":[1,1.5]}').a`:                     "[1,1.5]",
		`yaml.parse('a: [b]').a`:                                `["b"]`,
		`regex.replace('a-b c-d', r'(.)-(.)', r'\2$1\\')`:       `"b$1\\ d$1\\"`,
		`regex.replace('a', '(', '')`:                           "error: error parsing regexp: missing closing ): `(`",
		`json.unmarshal('{"a":01}')`:                            "error: not JSON, or nested too deeply",
		"json.marshal({'b': 1, 'a': 2})":                        `"{\"a\":2,\"b\":1}"`,
		"string(base64.decode('YQ=='))":                         `"a"`,
		"base64.encode(b'a')":                                   `"YQ=="`,
		"user.parseServiceAccount('ann')":                       `{"Name":"","Namespace":""}`,
		"resource.Get('v1', 'pods', 'n', 'missing')":            `error: pods "missing" not found`,
		"resource.Where('v1', 'pods', 'a', [1])":                "error: resource.Where needs a string, a number or a bool to look for, and got a list",
		"resource.List('v1', 'pods', '', {'a': 1})":             "error: the labels of resource.List must be strings",
		"resource.Get('v1', 'pods', {'a': 'n'}['b'], 'a')":      "error: no such key: b",
		"parseServiceAccount('system:serviceaccount:n:a').Name": `"a"`,
		"['a'].all(resource, resource == 'a')":                  "true",
	} {
		if got := evaluateExtended(t, compileExtended(t, source), stored); got != want {
			t.Errorf("%s:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestLookupsKeepOnlyWhatIsRead(t *testing.T) {
	const get, list, identity = "resource.Get('v1', 'pods', 'n', 'a')", "resource.List('v1', 'pods', '').items", `{"metadata":{"name":"a","namespace":"n"}`
	const hosts, labelled = identity + `,"spec":{"rules":[{"host":"h"},{"host":"i"}]}}`, `{"metadata":{"name":"a","namespace":"n","labels":{"x":"1","y":"2"}}}`
	variables := []cel.Variable{{Name: "all", Expression: compileExtended(t, "resource.Where('v1', 'pods', 'spec.size', 3).filter(p, true)")}}
	for source, want := range map[string]string{
		"size(" + list + ")":                                                  identity + "}",
		"has(" + get + ".status)":                                             identity + `,"status":{}}`,
		get + ".spec.rules.size()":                                            identity + `,"spec":{"rules":[{},{}]}}`,
		get + ".spec.rules[1].host":                                           hosts,
		get + ".?spec.?rules.orValue([]).map(r, r.host)":                      hosts,
		"variables.all.map(p, p.spec.rules.first().value().host)":             hosts,
		"(variables.all + [" + get + "]).map(p, p.spec.rules.map(r, r.host))": hosts,
		get + ".?spec.optMap(s, s.rules.transformList(i, r, r.host)).value()": hosts,
		"(true ? " + get + ".spec : {}).rules.exists(r, r.host == 'i')":       hosts,
		get + ".metadata.labels.all(k, k != 'y')":                             labelled,
		get + ".metadata.labels['' + 'y']":                                    labelled,
		"'y' in " + get + ".metadata.labels":                                  labelled,
		"size(resource.List('v1', 'pods', '', {'x': '1'}).items)":             labelled,
		get + ".status == {'ok': true}":                                       identity + `,"status":{"ok":true}}`,
		"{'k': " + get + "}.k.spec.size":                                      stored,
		list + ".sortBy(p, p.metadata.name)[0].spec.size":                     stored,
		"[0].transformMap(i, v, " + get + ")[0].spec.size":                    stored,
		"dyn(variables).all[0].spec.size":                                     stored,
		"resource.List('v1', 'pods', '')['it' + 'ems'][0].spec.rules[0].host": hosts,
	} {
		e := compileExtended(t, source, variables...)
		lookups := cel.LookupsOf(variables, []*cel.Expression{e})
		kept := string(lookups[0].Fields.Append(nil, gjson.Parse(stored)))
		if len(lookups) != 1 || kept != want {
			t.Errorf("%s: %d lookups keep\n     %s\nwant %s", source, len(lookups), kept, want)
		}
		if got, whole := evaluateExtended(t, e, kept, variables...), evaluateExtended(t, e, stored, variables...); got != whole || strings.HasPrefix(got, "error") {
			t.Errorf("%s: got %s, and %s on the whole object", source, got, whole)
		}
	}
}

func TestLookupsMustBeConstant(t *testing.T) {
	for source, want := range map[string]string{
		"resource.List(object.apiVersion, 'pods', '')":      "the apiVersion of a lookup must be a string literal",
		"resource.List('v1', 'Pod', '')":                    "the plural in lower case",
		"resource.List('v1', 'pods/log', '')":               "the plural in lower case",
		"resource.List('v1', 'secrets', '')":                "Secrets can be looked up only",
		"resource.Get('v1', 'secrets', object.name, 'a')":   "Secrets can be looked up only",
		"dyn(resource).Where('v1', 'secrets', 'type', 'a')": "Secrets can be looked up only",
		"resource.Where('v1', 'pods', 'spec.a[*].b', 'a')":  "with dots and no brackets",
		"resource.List('v1', 'pods', '../a')":               "cannot be the name of a namespace",
	} {
		if _, err := cel.Compile(source, cel.Anything, cel.Options{Extended: true}); err == nil || !strings.Contains(err.Detail, want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
	for _, source := range []string{"resource.List('v1', 'pods', '')", "image('a')", "json.unmarshal('1')"} {
		if _, err := cel.Compile(source, cel.Anything, cel.Options{}); err == nil || !strings.Contains(err.Detail, "undeclared reference") {
			t.Errorf("%s, not extended: got %v", source, err)
		}
	}
}

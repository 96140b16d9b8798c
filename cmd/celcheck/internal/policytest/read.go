package policytest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

// file is a file that may hold tests.
type file struct {
	*manifest.File
	// edits are what --update will change.
	edits []edit
}

// beside resolves a path that the file names.
func (f *file) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Name), path)
}

// defaultPolicies is NAME.yaml for NAME.test.yaml if there is one, and otherwise the test's folder.
func (f *file) defaultPolicies() string {
	extension := filepath.Ext(f.Name)
	if stem, named := strings.CutSuffix(f.Name, ".test"+extension); named {
		if _, err := os.Stat(stem + extension); err == nil {
			return stem + extension
		}
	}
	return filepath.Dir(f.Name)
}

// meantAsTest takes in a document whose kind is misspelt, which would otherwise be skipped without a word.
func meantAsTest(fields object.Map) bool {
	kind := object.Text(fields, "kind")
	return kind == policies.TestKind || fields["apiVersion"] == policies.TestAPIVersion && (fields["cases"] != nil || policies.Closest(kind, []string{policies.TestKind}) != "")
}

// Check finds what is wrong with the tests among some loaded sources, without running them, and counts them.
func Check(loaded *policies.Loaded, sources []policies.Source) (findings []policies.Finding, count int) {
	for _, source := range sources {
		if n := countTests(loaded, source.Name); n > 0 {
			_, _, found := readTests(source, n)
			findings, count = append(findings, found...), count+n
		}
	}
	return findings, count
}

func countTests(loaded *policies.Loaded, name string) (n int) {
	for _, o := range loaded.Objects {
		if o.Position.File == name && meantAsTest(o.Content) {
			n++
		}
	}
	return n
}

// readTests reads a source that has loaded, and in which some number of tests were seen.
func readTests(source policies.Source, count int) (f *file, tests []*test, findings []policies.Finding) {
	opened, _ := manifest.Open(source)
	f = &file{File: opened}
	r := reader{file: f}
	for _, document := range yamldoc.Split(f.Text) {
		root, _, _ := yamldoc.Parse(document.Text)
		if root == nil || root.Kind != yamldoc.Mapping || !meantAsTest(root.Value().(object.Map)) {
			continue
		}
		r.documentOffset = document.Offset
		tests = append(tests, r.test(root))
	}
	r.documentOffset = 0
	if len(tests) < count {
		r.refuse(0, "a test must be a document of its own, not an item of a List")
	}
	return f, tests, f.Findings(r.problems...)
}

// reader reads the documents of a file, and collects all that is wrong with them.
type reader struct {
	file           *file
	documentOffset int
	problems       []manifest.Fault
}

func (r *reader) position(offset int) policies.Position {
	return r.file.Position(r.documentOffset + offset)
}

func (r *reader) refuse(offset int, format string, args ...any) {
	r.problems = append(r.problems, manifest.Fault{
		Offset: r.documentOffset + offset, Severity: policies.Error, Type: field.ErrorTypeInvalid, Message: fmt.Sprintf(format, args...),
	})
}

func (r *reader) refuseKey(f yamldoc.Field, known []string) {
	r.refuse(f.Offset, "unknown field %q%s", f.Key, cmp.Or(policies.Suggest(f.Key, known), "; the fields are "+strings.Join(known, ", ")))
}

var testKeys = []string{"apiVersion", "kind", "metadata", "policies", "base", "cases"}

func (r *reader) test(root *yamldoc.Node) *test {
	t := &test{name: root.GetString("metadata", "name"), position: r.position(root.Offset)}
	for _, f := range root.Fields {
		if !slices.Contains(testKeys, f.Key) {
			r.refuseKey(f, testKeys)
		}
	}
	if root.GetString("apiVersion") != policies.TestAPIVersion || root.GetString("kind") != policies.TestKind {
		r.refuse(root.Offset, "a test has apiVersion %s and kind %s", policies.TestAPIVersion, policies.TestKind)
	}
	if t.name == "" {
		r.refuse(root.Offset, "a test needs metadata.name")
	}
	t.policyPaths = r.policyPaths(root.Get("policies"))

	var base testCase
	if node := root.Get("base"); node != nil {
		r.fill(&base, node)
	}
	cases := root.Get("cases")
	if cases == nil || len(cases.Items) == 0 {
		r.refuse(root.Offset, "a test needs a list of cases")
		return t
	}
	for _, node := range cases.Items {
		t.cases = append(t.cases, r.testCase(base, node))
	}
	return t
}

func (r *reader) policyPaths(node *yamldoc.Node) []string {
	if node == nil {
		return []string{r.file.defaultPolicies()}
	}
	var paths oneOrMore[string]
	if object.DecodeStrictly(node.Value(), &paths) != nil {
		r.refuse(node.Offset, "policies must be a path or a list of paths")
	}
	for i, path := range paths {
		paths[i] = r.file.beside(path)
	}
	return paths
}

func (r *reader) testCase(c testCase, node *yamldoc.Node) *testCase {
	c.position, c.file, c.node, c.documentOffset = r.position(node.Offset), r.file, node, r.documentOffset
	earlier := len(r.problems)
	r.fill(&c, node)
	unknown := slices.IndexFunc(c.Expect, func(o simulate.Outcome) bool { return !slices.Contains(expectations, o) })
	switch {
	case len(r.problems) > earlier:
	case c.Name == "":
		r.refuse(node.Offset, "a case needs a name")
	case c.Object == nil:
		r.refuse(node.Offset, "a case needs an object, its own or that of base")
	case unknown >= 0 || len(c.Expect) == 0:
		r.refuse(node.Offset, "expect must be one of %s, not %q", expectations, append(c.Expect, "")[max(unknown, 0)])
	case c.Changes != nil && c.Result != nil:
		r.refuse(node.Offset, "give changes or result, not both")
	}
	return &c
}

// caseKeys are in the order of testCase's fields.
var caseKeys = func() (keys []string) {
	for f := range reflect.TypeFor[testCase]().Fields() {
		if f.IsExported() {
			keys = append(keys, f.Tag.Get("json"))
		}
	}
	return keys
}()

// fill replaces each field of c that node gives. It decodes them one by one, so that an error has its line.
func (r *reader) fill(c *testCase, node *yamldoc.Node) {
	if node.Kind != yamldoc.Mapping {
		r.refuse(node.Offset, "expected a mapping, with keys such as object and expect")
	}
	for _, f := range node.Fields {
		index := slices.Index(caseKeys, f.Key)
		if index < 0 {
			r.refuseKey(f, caseKeys)
			continue
		}
		target := reflect.ValueOf(c).Elem().Field(index)
		target.SetZero()
		if err := object.DecodeStrictly(f.Value.Value(), target.Addr().Interface()); err != nil {
			r.refuse(f.Offset, "%s: %s", f.Key, plainly.Replace(err.Error()))
		}
	}
}

var plainly = strings.NewReplacer("json: cannot unmarshal", "found", " into Go value of type", ", expected", " into Go struct field", " in", "simulate.Outcome", "string", "policytest.", "")

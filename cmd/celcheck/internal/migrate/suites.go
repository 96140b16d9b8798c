package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
	"github.com/celgate/celgate/policies/manifest"
	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/policies/object"
)

// suite is a test file of Kyverno's CLI or of gator.
type suite struct {
	name    string
	content object.Map
}

// takeSuites separates the test files from the others, and adds the policies that they name.
// Kyverno's library keeps each test in a hidden folder, which a walk passes over.
func takeSuites(files []policies.Source) (suites []suite, rest []policies.Source, findings []policies.Finding) {
	files = slices.Clone(files)
	seen := map[string]bool{}
	for _, file := range files {
		seen[manifest.Absolute(file.Name)] = true
	}
	add := func(path string) {
		if !seen[manifest.Absolute(path)] {
			seen[manifest.Absolute(path)] = true
			if data, err := os.ReadFile(path); err == nil {
				files = append(files, policies.Source{Name: path, Data: data, Found: true})
			}
		}
	}
	for i := 0; i < len(files); i++ {
		file := files[i]
		if !strings.HasPrefix(filepath.Base(file.Name), "kyverno-test.") && !bytes.Contains(file.Data, []byte("apiVersion: test.gatekeeper.sh/")) {
			rest = append(rest, file)
			if file.Found {
				add(filepath.Join(filepath.Dir(file.Name), ".kyverno-test", "kyverno-test.yaml"))
			}
			continue
		}
		documents, err := readDocuments(file)
		if err != nil {
			findings = append(findings, testFinding(policies.Error, file.Name, err.Error()))
		}
		for _, content := range documents {
			s := suite{file.Name, content}
			suites = append(suites, s)
			for _, path := range s.policyPaths() {
				add(path)
			}
		}
	}
	return suites, rest, findings
}

func testFinding(severity policies.Severity, file, message string) policies.Finding {
	return policies.Finding{Position: policies.Position{File: file, Line: 1, Column: 1}, Severity: severity, Type: field.ErrorTypeNotSupported, Message: message}
}

// readDocuments reads maps that need no apiVersion, as those of older tests have none.
func readDocuments(source policies.Source) (documents []object.Map, err error) {
	file, fault := manifest.Open(source)
	if fault != nil {
		return nil, fmt.Errorf("%s: %s", source.Name, fault.Message)
	}
	for _, part := range yamldoc.Split(file.Text) {
		root, _, broken := yamldoc.Parse(part.Text)
		if broken != nil {
			return nil, fmt.Errorf("%s: %s", file.Position(part.Offset+broken.Offset), broken.Message)
		}
		if root != nil && root.Kind == yamldoc.Mapping {
			documents = append(documents, root.Value().(map[string]any))
		}
	}
	return documents, nil
}

// paths gives the files that a key of a map names.
func (s suite) paths(within object.Map, keys ...string) (paths []string) {
	for _, key := range keys {
		for _, name := range append(slices.Clone(object.List(within, key)), within[key]) {
			if name, isText := name.(string); isText && name != "" {
				paths = append(paths, filepath.Join(filepath.Dir(s.name), name))
			}
		}
	}
	return paths
}

func (s suite) policyPaths() []string {
	paths := s.paths(s.content, "policies", "exceptions", "crds")
	for _, test := range object.Children(s.content, "tests") {
		paths = append(paths, s.paths(test, "template", "constraint")...)
	}
	return paths
}

// read gives the documents in the files that some keys name.
func (s suite) read(within object.Map, keys ...string) (all []object.Map, err error) {
	paths := s.paths(within, keys...)
	if len(paths) == 0 {
		return nil, nil
	}
	sources, err := manifest.ReadPaths(paths, nil)
	for _, source := range sources {
		documents, broken := readDocuments(source)
		all, err = append(all, documents...), cmp.Or(err, broken)
	}
	return all, err
}

// tester gathers the cases of all suites.
type tester struct {
	*installation
	result *Result
	// byFile has the conversions by the absolute path of their source.
	byFile map[string][]*conversion
	tests  []*policyTest
}

// policyTest has the cases that run on one list of policies.
type policyTest struct {
	policies []*conversion
	cases    []any
}

// in gives the conversions from some files, or from the files in some folders.
func (t *tester) in(paths []string) (found []*conversion) {
	for _, path := range paths {
		sources, _ := manifest.ReadPaths([]string{path}, nil)
		for _, source := range sources {
			found = append(found, t.byFile[manifest.Absolute(source.Name)]...)
		}
	}
	return found
}

// whyRefused says why kube-apiserver would not show an object to any policy. The tools that the tests were written for do not ask.
func (t *tester) whyRefused(content any) string {
	written, isObject := content.(object.Map)
	if !isObject {
		return ""
	}
	kind := t.registry.Find(object.Kind(written))
	if kind == nil || kind.Resource == "" {
		return fmt.Sprintf("the kind %s of %s is not served: add its CustomResourceDefinition to the input", written["kind"], written["apiVersion"])
	}
	switch _, unknown, err := kind.Decode(written); {
	case err != nil:
		return fmt.Sprintf("%s is malformed: %v", object.Describe(written), err)
	case len(unknown) > 0:
		return fmt.Sprintf("%s has the unknown field %s", object.Describe(written), unknown[0])
	case kind.Kind == "Pod" && !kind.Custom() && !object.Has(written, "spec.containers"):
		return object.Describe(written) + " has no containers"
	}
	return ""
}

func (t *tester) add(s suite, tested []*conversion, testCase object.Map) {
	if reason := cmp.Or(t.whyRefused(testCase["object"]), t.whyRefused(testCase["result"])); reason != "" {
		t.skip(s, reason)
		return
	}
	i := slices.IndexFunc(t.tests, func(test *policyTest) bool { return slices.Equal(test.policies, tested) })
	if i < 0 {
		i, t.tests = len(t.tests), append(t.tests, &policyTest{policies: tested})
	}
	t.tests[i].cases = append(t.tests[i].cases, testCase)
	t.result.Cases++
}

// skip says once for each reason that cases of a suite are left out.
func (t *tester) skip(s suite, reason string) {
	if f := testFinding(policies.Warning, s.name, "cases are left out: "+reason); !slices.Contains(t.result.Findings, f) {
		t.result.Findings = append(t.result.Findings, f)
	}
}

// failure is what a PolicyTest expects when a validation fails.
func failure(c *conversion) any {
	var outcomes []any
	for _, b := range c.bindings {
		outcome := any("audited")
		for action, own := range map[string]string{"Deny": "denied", "Warn": "warned"} {
			if contains(b.actions, action) {
				outcome = own
			}
		}
		if !slices.Contains(outcomes, outcome) {
			outcomes = append(outcomes, outcome)
		}
	}
	if len(outcomes) == 1 {
		return outcomes[0]
	}
	return outcomes
}

// admitted covers a pass and a skip, which the source's tests tell apart in another way than celgate does.
var admitted = []any{"allowed", "unmatched"}

func (r *Result) addTests(in *installation, suites []suite, conversions []*conversion, objects []policies.Object) {
	t := tester{installation: in, result: r, byFile: map[string][]*conversion{}}
	for _, c := range conversions {
		path := manifest.Absolute(c.source.position.File)
		t.byFile[path] = append(t.byFile[path], c)
	}
	for _, s := range suites {
		translate := t.kyvernoSuite
		if s.content["kind"] == "Suite" {
			translate = t.gatorSuite
		}
		if err := translate(s); err != nil {
			t.skip(s, err.Error())
		}
	}
	names := map[string]int{}
	for _, test := range t.tests {
		name := test.policies[0].name
		if names[name]++; names[name] > 1 {
			name += fmt.Sprint("-", names[name])
		}
		paths := each(test.policies, func(c *conversion) any { return "../" + c.path() })
		for _, o := range objects {
			if object.Kind(o.Content) == kinds.CRD && contains(test.cases, `"kind":"`+object.Text(o.Content, "spec.names.kind")+`"`) {
				path := "crds/" + slug(200, object.Name(o.Content)) + ".yaml"
				if names[path]++; names[path] == 1 {
					r.addTest(path, o.Content)
				}
				if !slices.Contains(paths, any(path)) {
					paths = append(paths, path)
				}
			}
		}
		r.addTest(name+".test.yaml", object.Map{"apiVersion": ownVersion, "kind": "PolicyTest", "metadata": object.Map{"name": name}, "policies": paths, "cases": test.cases})
	}
}

func (r *Result) addTest(path string, content object.Map) {
	text, _ := writeYAML(content) // It was read from YAML.
	r.Tests = append(r.Tests, File{"tests/" + path, text})
}

// isWritten reports whether a conversion has a file, its own or that of an identical one.
func isWritten(c *conversion) bool { return c.err == nil && c.kind() != "" }

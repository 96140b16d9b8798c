// Package schemas_test holds the published JSON schemas to the Go types that read the same documents, and to the project's own examples.
package schemas_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/policies/manifest/yamldoc"
	"github.com/celgate/celgate/test/internal/expect"
)

func schemaOf(kind string) []byte {
	return expect.Must(os.ReadFile("../../schemas/" + strings.ToLower(kind) + ".json"))
}

func TestEveryKeyIsInItsSchema(t *testing.T) {
	for kind, sources := range map[string][]string{
		"PolicyException": {"policies/exception.go", "policies/exception_containers.go"}, "GeneratingPolicy": {"policies/generator.go"}, "WorkloadKind": {"policies/workload.go"},
		"celcheck":   {"cmd/celcheck/internal/cli/project.go"},
		"PolicyTest": {"cmd/celcheck/internal/policytest/format.go", "cmd/celcheck/internal/policytest/authorizer.go"},
	} {
		for _, source := range sources {
			tags := regexp.MustCompile("`(?:json|yaml):\"([\\w-]+)").FindAllSubmatch(expect.Must(os.ReadFile("../../"+source)), -1)
			if len(tags) < 2 {
				t.Errorf("%s no longer has the keys of %s", source, kind)
			}
			for _, tag := range tags {
				if !strings.Contains(string(schemaOf(kind)), `"`+string(tag[1])+`": {`) {
					t.Errorf("the schema of %s lacks %s", kind, tag[1])
				}
			}
		}
	}
}

func TestTheExamplesFitAndAMistakeDoesNot(t *testing.T) {
	seen := map[string]bool{}
	for _, pattern := range []string{"docs/*/*.md", "policies/library/tests/*.yaml", "cmd/celcheck/internal/cli/test.yaml.tmpl"} {
		for _, path := range expect.Must(filepath.Glob("../../" + pattern)) {
			for _, document := range yamldoc.Split(regexp.MustCompile("```\\w*").ReplaceAllString(string(expect.Must(os.ReadFile(path))), "---")) {
				var content map[string]any
				if yaml.Unmarshal([]byte(document.Text), &content) != nil || content["apiVersion"] != "celgate.dev/v1alpha1" {
					continue
				}
				var written jsonschema.Schema
				kind := content["kind"].(string)
				expect.Must(0, json.Unmarshal(schemaOf(kind), &written))
				schema := expect.Must(written.Resolve(nil))
				if err := schema.Validate(content); err != nil {
					t.Errorf("%s: %v", path, err)
				}
				content["spce"], seen[kind] = true, true
				if schema.Validate(content) == nil {
					t.Errorf("%s: an unknown key is accepted", path)
				}
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("found examples of only %v", seen)
	}
}

package policytest_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celgate/celgate/cmd/celcheck/internal/policytest"
	"github.com/celgate/celgate/cmd/celcheck/internal/report"
)

const policyFile = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: limit}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
  validations:
  - {expression: "size(object.spec.containers) <= int(params.data.most)", message: too many containers}
  - {expression: "oldObject == null || object.spec == oldObject.spec || authorizer.group('').resource('pods').check('edit').allowed()"}
  - {expression: "namespaceObject.metadata.?labels.frozen.orValue('') == ''"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: limit}
spec: {policyName: limit, validationActions: [Deny], paramRef: {name: limit, parameterNotFoundAction: Deny}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limit}, data: {most: "1"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: shell}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {debug: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  reinvocationPolicy: Never
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/containers/0/tty', value: true}]"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: shell}
spec: {policyName: shell}
`

const testHead = `apiVersion: celgate.dev/v1alpha1
kind: PolicyTest
metadata: {name: t}
base: {object: pod.yaml}

cases:
`

const (
	twoContainers = "patch: {spec: {containers: [{name: b}]}}"
	debugging     = `patch: {metadata: {labels: {debug: "true"}}}`
	newImage      = "operation: UPDATE, patch: [{op: replace, path: /spec/containers/0/image, value: j}]"
)

func run(t *testing.T, cases string, options policytest.Options) (*policytest.Results, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"p.yaml": policyFile, "p.test.yaml": testHead + cases,
		"pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: i}]}}",
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return policytest.Run(t.Context(), []string{"."}, options)
}

func TestCases(t *testing.T) {
	most := func(n string) string {
		return `, params: {apiVersion: v1, kind: ConfigMap, metadata: {name: limit}, data: {most: "` + n + `"}}`
	}
	for keys, want := range map[string]string{
		"expect: allowed": "passed ",
		"expect: denied":  "failed expected denied, got allowed",
		"expect: denied, by: limit, message: too many, " + twoContainers: "passed ",
		"expect: denied, by: shell, " + twoContainers:                    "failed expected denied by shell",
		"expect: denied, message: [too, few], " + twoContainers:          `failed expected a message with "few"`,
		"expect: allowed, " + twoContainers + most("2"):                  "passed ",
		"expect: denied" + most("x"):                                     "failed expected denied, got error",
		"expect: error, message: conversion" + most("x"):                 "passed ",
		"expect: allowed, operation: DELETE":                             "failed expected allowed, but no policy matched",
		"expect: unmatched, operation: DELETE":                           "passed ",

		"expect: allowed, authorizer: [{verb: get}, {verb: edit, allowed: true}], " + newImage: "passed ",
		"expect: denied, authorizer: {allowed: false}, " + newImage:                            "passed ",
		"expect: denied, " + newImage:                                                          `error a policy asks the authorizer {"user":"celcheck","verb":"edit","resource":"pods"}: add an answer to the case's authorizer`,

		"expect: denied, namespace: {name: default, labels: {frozen: x}}": "passed ",
		"expect: allowed, patch: {spec: {hostNetwrk: true}}":              `error the object has the unknown field "spec.hostNetwrk", which no policy would see`,

		"expect: allowed, " + debugging: "failed expected allowed, got patched",
		"expect: patched, by: shell, changes: {spec: {containers: [{name: a, tty: true}]}}, " + debugging:                                               "passed ",
		"expect: patched, changes: {}, " + debugging:                                                                                                    "failed the object differs (- expected, + got); --update accepts it",
		`expect: patched, result: {metadata: {name: web, labels: {debug: "true"}}, spec: {containers: [{name: a, image: i, tty: true}]}}, ` + debugging: "passed ",
	} {
		outcome, err := run(t, "- {name: c, "+keys+"}", policytest.Options{})
		if err != nil {
			t.Fatalf("%s: %v", keys, err)
		}
		if got := fmt.Sprint(outcome.Cases[0].Status, " ", outcome.Cases[0].Problem); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s\n%s", keys, got, want, outcome.Cases[0].Details)
		}
	}
}

func TestInvalidTests(t *testing.T) {
	for cases, want := range map[string]string{
		"":                                       "p.test.yaml:1:1: error: a test needs a list of cases",
		"- {name: c, expct: allowed}":            `p.test.yaml:7:13: error: unknown field "expct"; did you mean "expect"?`,
		"- {name: c, user: [a]}":                 "p.test.yaml:7:13: error: user: found array, expected string",
		"- {name: c, authorizer: {allow: true}}": `p.test.yaml:7:13: error: authorizer: unknown field "[0].allow"`,
		"- {name: c, expect: allowed}\n---\n{apiVersion: celgate.dev/v1alpha1, kind: Tests, metadata: {name: u}, cases: [{name: c, object: pod.yaml, expect: allowed}]}": `p.test.yaml:9:42: error: kind: Unsupported value: "Tests": supported values: "GeneratingPolicy", "PolicyException", "WorkloadKind", "PolicyTest"`,

		"- {name: c}": `p.test.yaml:7:3: error: expect must be one of [allowed denied warned audited observed patched generated unmatched error], not ""`,
	} {
		if _, err := run(t, cases, policytest.Options{}); fmt.Sprint(err) != want {
			t.Errorf("%s:\ngot  %v\nwant %s", cases, err, want)
		}
	}
}

func TestCoverage(t *testing.T) {
	outcome, err := run(t, "- {name: a, expect: allowed}\n- {name: b, expect: denied, "+twoContainers+"}", policytest.Options{RequireCoverage: true})
	if err != nil {
		t.Fatal(err)
	}
	want := `p.yaml:9: not covered: limit: spec.validations[1] never failed
p.yaml:10: not covered: limit: spec.validations[2] never failed
p.yaml:27: not covered: shell: spec.mutations[0] never changed an object
`
	var got strings.Builder
	err = outcome.Write(report.NewWriter("text", "", &got), false)
	if diff := cmp.Diff(want, got.String()); diff != "" || err != nil || !outcome.Failed() {
		t.Errorf("failed is %v\n%s", outcome.Failed(), diff)
	}
}

func TestUpdateChangesOnlyWhatIsExpected(t *testing.T) {
	before := `# first
- name: block   # spaced
  changes: # why
    # inside
    spec: {hostPID: true}

  # after
  expect: patched
  ` + debugging + `
- {name: flow, changes: {a: "}"}, expect: patched, ` + debugging + `} # last
`
	after := strings.NewReplacer(`changes: # why
    # inside
    spec: {hostPID: true}`, `changes:
    # why
    # inside
    spec:
      containers:
        - name: a
          tty: true`, `{a: "}"}`, `{"spec":{"containers":[{"name":"a","tty":true}]}}`).Replace(before)
	outcome, err := run(t, before, policytest.Options{Update: true})
	if err != nil || outcome.Count(policytest.Updated) != 2 {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	written, _ := os.ReadFile("p.test.yaml")
	if diff := cmp.Diff(testHead+after, string(written)); diff != "" {
		t.Error(diff)
	}
	if outcome, err = policytest.Run(t.Context(), []string{"."}, policytest.Options{}); err != nil || outcome.Count(policytest.Passed) != 2 {
		t.Errorf("after the update: %+v, %v", outcome, err)
	}
}

func TestUpdateLeavesAnAnchorAlone(t *testing.T) {
	cases := "- name: a\n  expect: patched\n  changes: &none {}\n  " + debugging + "\n- {name: b, expect: allowed, changes: *none}\n"
	outcome, err := run(t, cases, policytest.Options{Update: true})
	written, _ := os.ReadFile("p.test.yaml")
	if err != nil || outcome.Cases[0].Status != policytest.Errored || string(written) != testHead+cases {
		t.Errorf("got %+v, %v\n%s", outcome, err, written)
	}
}

func TestTheManualsExample(t *testing.T) {
	t.Chdir("../../../../docs/reference")
	page, pageErr := os.ReadFile("tests.md")
	folder, folderErr := os.Getwd()
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	path := t.TempDir() + "/pods.test.yaml"
	if err := errors.Join(pageErr, folderErr, os.WriteFile(path, []byte(strings.Replace(example, "../", folder+"/../", 1)), 0o644)); err != nil {
		t.Fatal(err)
	}
	if outcome, err := policytest.Run(t.Context(), []string{path}, policytest.Options{}); err != nil || outcome.Count(policytest.Passed) != len(outcome.Cases) {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

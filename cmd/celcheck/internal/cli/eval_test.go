package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
)

func TestInitEvalAndTest(t *testing.T) {
	examples := os.DirFS("../../../../examples")
	folder := t.TempDir()
	if err := os.CopyFS(folder, examples); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	const (
		web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}"
		crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: jars.a.test}, spec: {group: a.test, scope: Cluster,
  names: {kind: Jar, plural: jars}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
		jar = "{apiVersion: a.test/v1, kind: Jar, metadata: {name: j}, lid: true}"
	)
	for _, step := range []struct {
		args, stdin string
		code        int
		want        string // It is part of standard output, then standard error.
	}{
		{args: "init new/no", want: "wrote new/no.yaml\nwrote new/tests/no.test.yaml\n"},
		{args: "init new/no", code: 2, want: "new/no.yaml already exists; nothing was written"},
		{args: "init My_Policy", code: 2, want: `"My_Policy" cannot name a policy`},
		{args: "--strict new", want: "checked 3 objects: 0 errors, 0 warnings\n"},
		{args: "test --require-coverage new", want: "ran 2 cases: 2 passed, 0 failed; covered 1 of 1"},
		{args: "test --require-coverage -o junit new policies", code: 1, want: `<failure message="never changed an object">`},
		{args: "test -o json --run no.team new", want: `"coverage": null`},
		{args: "test --run nothing new", code: 2, want: `no case's name matches "nothing"`},
		{args: "test policies", code: 2, want: "nothing to test"},

		{args: "eval -p new -n shop -", stdin: "---\n" + web, code: 1, want: "<stdin>:2: Deployment shop/web: denied\n  denied by no: add the label team"},
		{args: "eval -p new --operation delete --explain -", stdin: web, want: "allowed, no policy matched\n  no: skipped: "},
		{args: "eval -p new -o sarif -", stdin: web, code: 1, want: `"ruleId": "no"`},
		{args: "eval -p new -o junit -", stdin: web, code: 1, want: `<testsuite name="&lt;stdin&gt;" tests="1" failures="1" errors="0">`},
		{args: "eval -p new -o json -", stdin: web, code: 1, want: `"code": 422`},
		{args: "eval -p new -", stdin: jar, want: "Jar j: allowed, no policy matched"},
		{args: "eval -p new -", stdin: jar + "\n---\n" + crd, want: "Jar j: allowed, no policy matched\n  warning: unknown field \"lid\" is dropped\n"},
		{args: "eval -p new -", stdin: `{apiVersion: v1, kind: Pod, metadata: {name: "\e[2J"}}`, want: "Pod default/\ufffd[2J: allowed"},
		{args: "eval -p policies pods/patched.yaml", want: "    +    seccompProfile:\n    +      type: RuntimeDefault\n"},
		{args: "eval -p policies --old pods pods/patched.yaml", want: "Pod default/patched: allowed, no policy matched\n"},
		{args: "eval -p policies --explain pods/denied.yaml", code: 1, want: "validations[0] failed\n      object.spec.?hostNetwork.orValue(false) → true\n"},
		{args: "eval -p policies --explain pods/denied.yaml", code: 1, want: "[0], named \"web\"\n            c.image.endsWith(\":latest\") → true\n"},
		{args: "eval -p new --operation UPDATE --old pods -", stdin: web, code: 2, want: "--old has no object of this kind"},
		{args: "eval -p new -", stdin: "# empty", code: 2, want: "nothing to check: found no manifest"},
		{args: "eval -p pods pods", code: 2, want: "nothing to check: --policies holds no policy"},
		{args: "eval -p new -", stdin: "a\x00", code: 2, want: "<stdin>:1:2: error: this is binary data"},
		{args: "eval -p - -", code: 2, want: "standard input can hold only one"},

		{args: "-", stdin: unbound, want: "0 errors, 0 warnings, 1 note\n"},
		{args: "--strict -o sarif -", stdin: unbound, want: `"level": "note"`},
		{args: "--strict -o sarif - new", stdin: unbound, code: 1, want: `"level": "warning"`},
		{args: "evl pods", code: 2, want: `did you mean the command "eval"?`},
		{args: "--version", want: "celcheck version "},
		{args: "__complete eval -o j", want: "junit\n"},
	} {
		var output strings.Builder
		code := cli.Run(strings.Fields(step.args), strings.NewReader(step.stdin), &output, &output)
		if code != step.code || !strings.Contains(output.String(), step.want) {
			t.Errorf("celcheck %s: exit %d\n%s\nwant exit %d and\n%s", step.args, code, &output, step.code, step.want)
		}
	}
}

const unbound = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: "object.metadata.name != 'a'"}]`

package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
)

const webhooks = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: w}
webhooks:
- name: a.example.com
  clientConfig: {url: "https://example.com"}
  admissionReviewVersions: [v1]
  sideEffects: `

func TestRun(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"good.yaml": webhooks + "None", "bad.yaml": webhooks + "Some", "broken.yaml": "a: [", "empty.yaml": ""} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		args, stdin    string
		code           int
		stdout, stderr string
	}{
		{args: "good.yaml", stderr: "checked 1 object: 0 errors, 0 warnings\n"},
		{args: "-o json -", stdin: webhooks + "None", stdout: "{\n  \"findings\": []\n}\n"},
		{args: "bad.yaml", code: 1, stderr: "checked 1 object: 1 error, 0 warnings\n", stdout: `bad.yaml:8:16: error: webhooks[0].sideEffects: Unsupported value: "Some": supported values: "None", "NoneOnDryRun"
    8 |   sideEffects: Some
      |                ^
`},
		{args: "-o json broken.yaml", code: 1, stdout: `{
  "findings": [
    {
      "file": "broken.yaml",
      "line": 1,
      "column": 1,
      "severity": "error",
      "field": "",
      "type": "FieldValueInvalid",
      "message": "invalid YAML: did not find expected node content"
    }
  ]
}
`},
		{args: "--old bad.yaml bad.yaml", stderr: "checked 1 object: 0 errors, 0 warnings\n"},
		{args: "--old broken.yaml good.yaml", code: 2, stderr: "celcheck: --old: broken.yaml:1:1: error: invalid YAML: did not find expected node content\n"},
		{args: "--old - -", code: 2, stderr: "celcheck: standard input cannot hold both the old and the new objects\n"},
		{args: "empty.yaml", code: 2, stderr: "celcheck: nothing to check: found no policy, binding or webhook configuration\n"},
		{args: "gone\x1b.yaml", code: 2, stderr: "celcheck: stat gone\ufffd.yaml: no such file or directory\n"},
		{args: "-o xml good.yaml", code: 2, stderr: "celcheck: invalid argument \"xml\" for \"-o, --output\" flag: use one of text, json, sarif\n"},
		{args: "--nope", code: 2, stderr: "celcheck: unknown flag: --nope\n"},
		{args: "", code: 2, stderr: "celcheck: name a file, a folder, or - for standard input; see celcheck --help\n"},
	} {
		var stdout, stderr strings.Builder
		code := cli.Run(strings.Fields(test.args), strings.NewReader(test.stdin), &stdout, &stderr)
		if code != test.code || stdout.String() != test.stdout || stderr.String() != test.stderr {
			t.Errorf("celcheck %s: exit %d\n%s%s\nwant exit %d\n%s%s", test.args, code, &stdout, &stderr, test.code, test.stdout, test.stderr)
		}
	}
}

package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
)

func boundPolicy(phase, name, spec, bindingSpec string) string {
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: %[1]sAdmissionPolicy, metadata: {name: %[2]s}, spec: {%[3]s,
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: %[1]sAdmissionPolicyBinding, metadata: {name: %[2]s}, spec: {policyName: %[2]s, %[4]s}}
`, phase, name, spec, bindingSpec)
}

// TestDiffBundleAndImport covers what these commands do without a cluster.
func TestDiffBundleAndImport(t *testing.T) {
	refusing := func(name string) string {
		return boundPolicy("Validating", "names", `validations: [{expression: "object.metadata.name != '`+name+`'", message: "not\e[2J this"}]`, "validationActions: [Deny]")
	}
	labelling := func(value string) string {
		return boundPolicy("Mutating", "label", `reinvocationPolicy: Never, mutations: [{patchType: JSONPatch,
  jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/data', value: {'k': '`+value+`'}}]"}}]`, "")
	}
	const a, b = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a}\n", "kind: ConfigMap\napiVersion: v1\nmetadata: {name: b}\n"
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"no-a": refusing("a"), "no-b": refusing("b"), "x": labelling("x"), "y": labelling("y"), "empty": "", "broken": "a: [",
		"kubeconfig": `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`,
		"a":          a, "both": a + "---\n" + b, "odd": "{apiVersion: v1, kind: Configmap, metadata: {name: c}}",
		"kyverno": "{apiVersion: kyverno.io/v2, kind: CleanupPolicy, metadata: {name: c}}",
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		args           string
		code           int
		stdout, stderr string // These are the start of the one, and part of the other.
	}{
		{args: "diff no-a no-a both", stdout: "objects checked: 2\n"},
		{args: "diff no-a no-b both", code: 1, stdout: `both:1:1: ConfigMap default/a: newly allowed: names: not�[2J this
both:5:1: ConfigMap default/b: newly denied: names: not�[2J this

POLICY  NEWLY ALLOWED  NEWLY DENIED
names   1              1

NAMESPACE  NEWLY ALLOWED  NEWLY DENIED
default    1              1

objects checked: 2
`},
		{args: "diff empty x a -n shop", code: 1, stdout: "a:1:1: ConfigMap shop/a: newly patched: label: add /data\n"},
		{args: "diff x y a", code: 1, stdout: "a:1:1: ConfigMap default/a: patched differently: label: replace /data/k\n"},
		{args: "diff x empty a", code: 1, stdout: "a:1:1: ConfigMap default/a: no longer patched: label: remove /data\n"},
		{args: "diff x y a --operation delete", stdout: "objects checked: 1\n"},
		{args: "diff x x a -o json", stdout: "{\n  \"findings\": [],\n  \"summary\": {\n    \"objects\": 1,"},
		{args: "diff x y odd", code: 2, stdout: "odd:1:1: Configmap c: unknown: kind Configmap", stderr: "could not judge 1 of the objects"},
		{args: "diff x y empty", code: 2, stdout: "objects checked: 0\n", stderr: "nothing to check"},
		{args: "diff empty empty a", code: 2, stderr: "neither OLD nor NEW holds a policy"},
		{args: "diff x broken a", code: 2, stderr: "broken:1:"},
		{args: "diff x y broken", code: 2, stderr: "broken:1:"},
		{args: "diff x y", code: 2, stderr: "usage: celcheck diff"},
		{args: "diff - - a", code: 2, stderr: "only one path can be standard input"},
		{args: "diff x y a -o xml", code: 2, stderr: "use one of text, json, junit, sarif"},
		{args: "diff x y a -o junit", code: 1, stdout: `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<testsuites tests="1" failures="1" errors="0">`},
		{args: "diff x y a -o sarif", code: 1, stdout: "{\n  \"$schema\""},
		{args: "diff --cluster x -o sarif", code: 2, stderr: "SARIF marks lines of files"},
		{args: "audit --operation connect", code: 2, stderr: `unknown operation "CONNECT"`},
		{args: "audit --kubeconfig missing", code: 2, stderr: "reading the kubeconfig"},
		{args: "audit --kubeconfig kubeconfig -p a", code: 2, stderr: "--policies holds no policy"},
		{args: "bundle x a -n gate", stdout: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: mutating-label\n  namespace: gate\n", stderr: `left out ConfigMap "a"`},
		{args: "bundle x broken", code: 1, stderr: "broken:1:"},
		{args: "bundle a", code: 2, stderr: "nothing to bundle"},
		{args: "bundle x -n A", code: 2, stderr: "--namespace"},
		{args: "import kyverno", code: 1, stderr: `CleanupPolicy "c" is left out`},
		{args: "import x", code: 2, stderr: "nothing to import"},
	} {
		var stdout, stderr strings.Builder
		code := cli.Run(strings.Fields(test.args), strings.NewReader(""), &stdout, &stderr)
		if code != test.code || !strings.Contains(stderr.String(), test.stderr) {
			t.Errorf("%s: exit code %d, with %q", test.args, code, stderr.String())
		}
		if !strings.HasPrefix(stdout.String(), test.stdout) || (test.stdout == "" && stdout.Len() > 0) {
			t.Errorf("%s: %s", test.args, cmp.Diff(test.stdout, stdout.String()))
		}
	}
}

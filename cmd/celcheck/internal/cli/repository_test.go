package cli_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celgate/celgate/cmd/celcheck/internal/cli"
)

// run is a command line, with its exit code and a part of all that it prints. A part that starts with ! must be absent.
type run struct {
	args string
	code int
	want string
}

// expectRuns makes a working folder with some files, unless they are nil, and runs celcheck there. Arguments are split at spaces.
func expectRuns(t *testing.T, files map[string]string, runs ...run) {
	t.Helper()
	if files != nil {
		t.Chdir(t.TempDir())
	}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range runs {
		var output strings.Builder
		code := cli.Run(strings.Fields(r.args), strings.NewReader(""), &output, &output)
		if want, absent := strings.CutPrefix(r.want, "!"); code != r.code || strings.Contains(output.String(), want) == absent {
			t.Errorf("celcheck %s: exit %d\n%s\nwant exit %d and %q", r.args, code, &output, r.code, r.want)
		}
	}
}

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}"

func namespaceIn(env string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: " + env + "}}}"
}

func repository(more map[string]string) map[string]string {
	files := map[string]string{
		"policies/p.yaml":             requiring("configmaps", "object.metadata.name == 'a'"),
		"policies/p.test.yaml":        "{apiVersion: celgate.dev/v1alpha1, kind: PolicyTest, metadata: {name: t}, cases: [{name: c, expect: allowed, object: " + configMap + "}]}",
		"policies/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches:\n- path: patch.yaml\n  target: {kind: ValidatingAdmissionPolicy}",
		"policies/patch.yaml":         "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {failurePolicy: Ignore}}",
		"chart/Chart.yaml":            "apiVersion: v2\nname: chart",
		"chart/values.yaml":           "policy: {kind: ValidatingAdmissionPolicy, apiVersion: admissionregistration.k8s.io/v1}",
		"chart/templates/a.yaml":      "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: \"{{ .Release.Name }}\"}",
		"chart/templates/hook.yaml":   "{{- if .Values.on }}\napiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\n{{- end }}",
		"ci.yml":                      "- run: celcheck .",
		"logo.json":                   "\x00\xff",
		".gitignore":                  "build/",
		"build/old.yaml":              "kind: ValidatingAdmissionPolicy",
		"dev/all.yaml":                namespaceIn("dev") + "\n---\n" + configMap,
		"prod/all.yaml":               namespaceIn("prod") + "\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b, name: a}",
	}
	maps.Copy(files, more)
	return files
}

func TestEveryCommandTakesARepository(t *testing.T) {
	expectRuns(t, repository(nil))
	if err := os.Symlink("gone", "dangling.yaml"); err != nil {
		t.Fatal(err)
	}
	expectRuns(t, nil,
		run{"--strict .", 0, "passed over 11 other files, and 1 path named by .gitignore or excluded\nchecked 3 objects: 0 errors, 0 warnings\n"},
		run{"--old . .", 0, "0 errors"},
		run{"test .", 0, "1 passed"},
		run{"eval -p . .", 0, `prod/all.yaml:5:21: warning: metadata.name: duplicate key "name"`},
		run{"eval -p . .", 0, "evaluated 6 objects: 6 allowed"},
		run{"diff . . .", 0, "objects checked: 6"},
		run{"bundle .", 0, "!left out"},
		run{"import .", 2, "found no policy of Kyverno's"},
		run{"expr object.kind dev", 0, `ConfigMap shop/a: "ConfigMap"`},
		run{"ci.yml", 1, "expected an object"},
		run{"build", 1, "apiVersion: Required"},
		run{"dangling.yaml", 2, "no such file"},
	)
}

func TestWhatLooksLikeAPolicyIsNeverPassedOver(t *testing.T) {
	policy := "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingAdmissionPolicy\nmetadata:\n  name: q\n"
	for name, c := range map[string]struct{ text, want string }{
		"syntax.yaml":            {policy + "spec: [", "invalid YAML"},
		"kindless.yaml":          {"apiVersion: admissionregistration.k8s.io/v1\nspec: {matchConstraints: {}}", "kind: Required"},
		"capital.json":           {`{"Kind": "MutatingAdmissionPolicy"}`, "apiVersion: Required"},
		"misspelt.yaml":          {strings.Replace(policy, "Admission", "Admision", 1), "Unsupported value"},
		"list.yaml":              {"- kind: ValidatingAdmissionPolicyBinding", "expected an object"},
		"cut.yaml":               {strings.ReplaceAll(requiring("pods", "true"), "ame: p", "ame: q") + "\n---\n- expression: 'false'", "expected an object"},
		"twice.yaml":             {policy + "  name: r", "error: metadata.name: duplicate key"},
		"test.yaml":              {"{apiVersion: celgate.dev/v1alpha1, kind: PolicyTest, metadata: {name: u}, casez: [}", "invalid YAML"},
		"quoted.yaml":            {strings.ReplaceAll(requiring("pods", "true"), "{name: p}", "{name: '{{ .Name }}'}"), "render it first"},
		"jinja.yaml":             {"{% if on %}\n" + policy, "render it first"},
		"chart/templates/p.yaml": {policy + "  labels: {a: '{{ .Values.a }}'}", "render it first"},
	} {
		expectRuns(t, repository(map[string]string{name: c.text}), run{".", 1, c.want}, run{"bundle .", 1, c.want}, run{"eval -p . dev", 2, c.want}, run{"test .", 2, c.want},
			run{"--exclude " + name + " .", 0, "2 paths"})
	}
	expectRuns(t, repository(map[string]string{"broken.yaml": "apiVersion: v1\nkind: Pod\nspec: ["}), run{".", 0, ""}, run{"eval -p policies .", 2, "broken.yaml:3"})
	expectRuns(t, repository(map[string]string{"kindless.yaml": "apiVersion: v1\nmetadata: {name: a}"}), run{"eval -p policies .", 0, "warning: kind: Required"})
	expectRuns(t, repository(map[string]string{"t.yaml": "{apiVersion: celgate.dev/v1alpha1, kind: PolicyTest, metadata: {name: u}, casez: 1}"}), run{".", 1, `did you mean "cases"`})
}

func TestOverlays(t *testing.T) {
	inProd := requiring("configmaps", "namespaceObject.metadata.?labels.env.orValue('') != 'prod'")
	expectRuns(t, repository(map[string]string{"policies/p.yaml": inProd}),
		run{"eval -p policies dev prod", 2, "is defined differently at dev/all.yaml:1:1 and prod/all.yaml:1:1"},
		run{"eval -p . -n shop --namespace-labels env=prod dev", 1, "denied"},
		run{"eval -p policies --exclude /prod .", 0, "!unknown"},
	)
	expectRuns(t, repository(map[string]string{"same/p.yaml": repository(nil)["policies/p.yaml"]}), run{"--strict .", 0, "!defined"}, run{"eval -p . dev", 0, "allowed"})
	expectRuns(t, repository(map[string]string{"prod/p.yaml": inProd}), run{"--strict .", 0, "info: metadata.name"}, run{"bundle .", 1, "already defined"})
}

func TestSettings(t *testing.T) {
	typo := requiring("pods", "has(object.spec.hostPid)")
	files := func(config string) map[string]string {
		return map[string]string{"r/.celcheck.yaml": config, "r/a/p.yaml": typo, "r/a/old/bad.yaml": "kind: ValidatingAdmissionPolicy"}
	}
	expectRuns(t, files("exclude: [a/old]\nstrict: true"), run{"r", 1, "0 errors, 1 warning"}, run{"--disable unknown-field r/a", 0, "0 warnings"},
		run{"--disable unknown-feld r", 2, `--disable: no lint rule is named "unknown-feld"; did you mean "unknown-field"?`})
	expectRuns(t, files("\ufeffexclude: [old/]\r\nseverity: {unknown-field: error}"), run{"r", 1, "1 error,"})
	expectRuns(t, files("exclude: [old]\nkube-version: 1.30"), run{"expr -p r isIP('')", 1, "1.30 does not accept it"}, run{"expr -p r --kube-version v1.31.2 isIP('')", 0, "false"})
	expectRuns(t, files("excludes: []"), run{"r", 2, "line 1: field excludes not found; the keys are exclude,"})
	expectRuns(t, files("kube-version: 1.29"), run{"r", 2, "kube-version: use a version of Kubernetes from 1.30 to 1.37"})
}

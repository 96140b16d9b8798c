package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var otherEngines = map[string]string{
	"labels/policy.yaml": `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: labels}
spec:
  rules:
  - name: team
    match: {resources: {kinds: [Secret], namespaceSelector: {matchLabels: {tier: prod}}}}
    context: [{name: teams, configMap: {name: teams}}]
    validate:
      failureAction: Enforce
      deny: {conditions: [{key: "{{ request.object.metadata.labels.team || '' }}", operator: AnyNotIn, value: "{{ teams.data.names }}"}]}
  - name: owner
    match: {resources: {kinds: [Secret]}}
    mutate: {patchStrategicMerge: {metadata: {labels: {+(owner): nobody}}}}
  - {name: signed, match: {resources: {kinds: [Pod]}}, verifyImages: []}
`,
	"labels/.kyverno-test/kyverno-test.yaml": `name: labels
policies: [../policy.yaml]
resources: [resources.yaml]
values:
  namespaceSelector: [{name: shop, labels: {tier: prod}}]
  policies: [{name: labels, rules: [{name: team, values: {teams.data.names: '["a"]'}}]}]
results:
- {policy: labels, rule: team, kind: Secret, resources: [shop/good], result: pass}
- {policy: labels, rule: team, kind: Secret, resources: [bad], result: fail}
- {policy: labels, rule: team, kind: Secret, resources: [elsewhere, misspelt], result: skip}
- {policy: labels, rule: owner, kind: Secret, resources: [bad], result: pass, patchedResources: patched.yaml}
`,
	"labels/.kyverno-test/resources.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: good, namespace: shop, labels: {team: a}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: bad, namespace: shop}}
---
{apiVersion: v1, kind: Secret, metadata: {name: elsewhere}}
---
{apiVersion: v1, kind: Secret, metadata: {name: misspelt}, dta: {}}`,
	"labels/.kyverno-test/patched.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: bad, namespace: shop, labels: {owner: nobody}}}",

	"names/template.yaml": `{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: names}, spec: {crd: {spec: {names: {kind: Names}}},
  targets: [{code: [{engine: K8sNativeValidation, source: {validations: [{expression: "variables.anyObject.metadata.name != variables.params.name"}]}}]}]}}`,
	"names/constraint.yaml": `{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Names, metadata: {name: no-root}, spec: {parameters: {name: root}, match: {kinds: [{apiGroups: [""], kinds: [Secret]}]}}}`,
	"names/suite.yaml": `kind: Suite
apiVersion: test.gatekeeper.sh/v1alpha1
tests:
- {name: root, template: template.yaml, constraint: constraint.yaml, cases: [
    {name: denied, object: root.yaml, assertions: [{violations: yes}]}, {name: allowed, object: web.yaml, assertions: [{violations: no}]}]}`,
	"names/root.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: root}}",
	"names/web.yaml":  "{apiVersion: v1, kind: Secret, metadata: {name: web}}",
}

func TestImportOfARepositoryWithItsTests(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if os.MkdirAll(filepath.Dir(name), 0o750) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	expectText := func(got string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%q is not in:\n%s", part, got)
			}
		}
	}
	for name, text := range otherEngines {
		write(filepath.Join("source", name), text)
	}
	_, summary := expectExit(t, 1, "import --out out source", "")
	expectText(summary, "policies imported: 3\ntest cases imported: 6; run them with: celcheck test out\nleft out:\n    1  it verifies image signatures, and CEL has no network\n",
		"cases are left out: Secret misspelt has the unknown field dta")
	results, count := expectExit(t, 0, "test --require-coverage out", "")
	expectText(results+count, "ran 6 cases: 6 passed")
	expectExit(t, 0, "--strict out", "")

	// The tests notice a policy that answers differently, and a second import does not undo an edit.
	edited := filepath.Join("out", "names.no-root.yaml")
	text, err := os.ReadFile(edited)
	if err != nil {
		t.Fatal(err)
	}
	write(edited, strings.Replace(string(text), "'root'", "'web'", 1))
	results, _ = expectExit(t, 1, "test out", "")
	expectText(results, "expected allowed or unmatched, got denied", "expected denied, got allowed")
	_, refusal := expectExit(t, 2, "import --out out source", "")
	expectText(refusal, edited+" exists and differs")
}

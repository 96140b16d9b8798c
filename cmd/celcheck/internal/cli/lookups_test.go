package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func lookingUp(annotations, expression string) string {
	return fmt.Sprintf(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p, annotations: {%s}}, spec: {validations: [{expression: %q}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}
`, annotations, expression)
}

const optIn = `celgate.dev/extended-cel: "true"`

func TestMistakesInLookupsAreNamed(t *testing.T) {
	for policy, want := range map[string]string{
		lookingUp("", "has(resource.Get('v1', 'pods', 'a', 'b').spec)"):                        "only celgate has it, for a policy with the annotation celgate.dev/extended-cel",
		lookingUp("", "isImage('ab')"):                                                         "only celgate has it",
		lookingUp(optIn, "resource.List('v1', 'pods', '').items.all(p, has(p.spec.hostPid))"):  `resource(pods).spec has no field "hostPid"; did you mean "hostPID"?`,
		lookingUp(optIn, "size(resource.List('v1', 'deployments', '').items) > 0"):             `did you mean the apiVersion "apps/v1"?`,
		lookingUp(optIn, "size(resource.List('v1', 'service', '').items) > 0"):                 `did you mean "services"?`,
		lookingUp(optIn, "size(resource.Where('v1', 'services', 'spec.ports.ports', 1)) == 0"): `this finds nothing: Service.spec.ports has no field "ports"; did you mean "port"?`,
		lookingUp(optIn, "size(resource.Where('v1', 'services', 'spec.selector', 'a')) == 0"):  "go on to a string, a number or a bool",
		lookingUp(optIn, "resource.Get('v1', 'nodes', 'default', 'a').metadata.name == 'a'"):   "nodes have no namespace",
		lookingUp(`celgate.dev/link: "javascript:alert(1)"`, "has(object.data)"):               "must be a URL that starts with https://",
		lookingUp(`celgate.dev/severity: urgent`, "has(object.data)"):                          `supported values: "critical"`,
	} {
		if found, _ := expectExit(t, 1, "--strict -", policy); !strings.Contains(found, want) {
			t.Errorf("want %q in:\n%s", want, found)
		}
	}
	if found, _ := expectExit(t, 1, "--target apiserver -", lookingUp(optIn, "isImage('ab')")); !strings.Contains(found, "undeclared reference") {
		t.Errorf("kube-apiserver would refuse it, and celcheck says:\n%s", found)
	}
}

func TestRolesAreAsNarrowAsTheLookups(t *testing.T) {
	roles, _ := expectExit(t, 0, "rbac -", lookingUp(optIn, "resource.Get('v1', 'secrets', 'vault', 'key') != resource.Get('v1', 'configmaps', 'celgate-system', 'own') && "+
		"size(resource.List('apps/v1', 'deployments', request.namespace).items) > 0"))
	words := strings.Join(strings.Fields(roles), " ")
	for _, want := range []string{
		"kind: ClusterRole metadata: name: celgate-policies rules: - apiGroups: - apps resources: - deployments verbs: - list - watch ---",
		`kind: Role metadata: name: celgate-policies namespace: vault rules: - apiGroups: - "" resourceNames: - key resources: - secrets verbs: - list - watch ---`,
	} {
		if !strings.Contains(words, want) || strings.Contains(words, "configmaps") {
			t.Errorf("want %q, and no rule for ConfigMaps, in:\n%s", want, roles)
		}
	}
}

func TestObjectsInAFolderStandForTheCluster(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"policy.yaml":  lookingUp(optIn, "size(resource.List('v1', 'services', '').items + resource.List('example.com/v1', 'widgets', '').items) < 2"),
		"service.yaml": "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}",
		"widget.yaml":  "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop}}",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	answer, _ := expectExit(t, 1, "eval --explain -p "+folder+" -", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")
	for _, want := range []string{`resource.List("v1","services","") found default/web`, `resource.List("example.com/v1","widgets","") found shop/w`} {
		if !strings.Contains(answer, want) {
			t.Errorf("want %q in:\n%s", want, answer)
		}
	}
	if err := os.Remove(filepath.Join(folder, "policy.yaml")); err != nil {
		t.Fatal(err)
	}
	if value, _ := expectExit(t, 0, "expr --explain=false -p "+folder+" resource.Get('v1','services','default','web').spec.type", ""); !strings.Contains(value, "ClusterIP") {
		t.Errorf("expr gives %s", value)
	}
}

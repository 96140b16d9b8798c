package celcheck_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestAuditByTheClustersPolicies(t *testing.T) {
	got := celcheck(t, 1, "", "audit")
	want := `Pod lab/trial: excused (exception trials): pinned: pin the image
Pod shop/bad: denied: pinned: pin the image
Deployment shop/web: denied: pinned: in the Pod template: pin the image
Widget shop/big: warned: small: at most 5

POLICY  DENIED  EXCUSED  WARNED
pinned  2       1        0
small   0       0        1

NAMESPACE  DENIED  EXCUSED  WARNED
lab        0       1        0
shop       2       0        1

objects checked: 6
`
	if diff := cmp.Diff(want, got.stdout+got.stderr); diff != "" {
		t.Error(diff)
	}
	wantRequests := map[string]int{
		"list configmaps": 3, "get namespaces": 2, "get customresourcedefinitions": 1, "list widgets": 1, "list pods": 1,
		"list replicationcontrollers": 1, "list daemonsets": 1, "list deployments": 1, "list replicasets": 1, "list statefulsets": 1, "list cronjobs": 1, "list jobs": 1,
		"list limitranges": 1, "list priorityclasses": 1, "list runtimeclasses": 1, "list serviceaccounts": 1,
		// This server has the mutating kinds only in their second version.
		"list validatingadmissionpolicies": 1, "list validatingadmissionpolicybindings": 1, "list mutatingadmissionpolicies": 2, "list mutatingadmissionpolicybindings": 2,
	}
	if diff := cmp.Diff(wantRequests, got.requests); diff != "" {
		t.Error(diff)
	}
}

func TestAuditPages(t *testing.T) {
	got := celcheck(t, 1, policy("p", "", "v1", "serviceaccounts", "!object.metadata.name.endsWith('19')"), "audit", "-p", "-", "-n", "bulk", "-o", "json")
	var report struct {
		Findings []struct{ Object struct{ Name string } }
		Summary  struct {
			Objects  int
			ByPolicy map[string]map[string]int
		}
	}
	if err := json.Unmarshal([]byte(got.stdout), &report); err != nil {
		t.Fatal(err)
	}
	if report.Summary.Objects != pagedObjects || report.Summary.ByPolicy["p"]["denied"] != 6 || report.Findings[2].Object.Name != "a219" {
		t.Errorf("got %s", got.stdout)
	}
	if diff := cmp.Diff(map[string]int{"list serviceaccounts": 3, "get namespaces": 1}, got.requests); diff != "" {
		t.Error(diff)
	}
}

func TestAuditNamesWhatItMayNotRead(t *testing.T) {
	both := policy("pods", "", "v1", "pods", "object.metadata.name != 'bad'") + policy("secrets", "", "v1", "secrets", "true")
	got := celcheck(t, 2, both, "audit", "-p", "-", "--context", "tenant", "-n", "shop")
	contains(t, got.stdout, "Pod shop/bad: denied: pods: refused")
	contains(t, got.stderr, "could not list secrets: secrets is forbidden")

	contains(t, celcheck(t, 2, "", "audit", "--context", "tenant").stderr, "reading the policy ConfigMaps: configmaps is forbidden")
	contains(t, celcheck(t, 2, "", "audit", "--context", "tenant", "-p", "testdata/policies.yaml").stderr, "reading the params of kind ConfigMap")
}

func TestAuditAsksTheAuthorizer(t *testing.T) {
	asks := policy("p", "", "v1", "pods", "authorizer.group('').resource('pods').namespace('shop').check('list').allowed()")
	celcheck(t, 0, asks, "audit", "-p", "-", "-n", "shop", "--user", "tenant")
	celcheck(t, 1, asks, "audit", "-p", "-", "-n", "shop", "--user", "stranger")
	contains(t, celcheck(t, 2, asks, "audit", "-p", "-", "-n", "shop", "--context", "tenant").stdout, "Pod shop/good: unknown: asking the authorizer")
}

func TestEvalNamesWhatItMayNotRead(t *testing.T) {
	got := celcheck(t, 2, policy("p", "", "v1", "pods", "true"), "eval", "--cluster", "-p", "-", "--context", "tenant", "../../examples/pods/denied.yaml")
	contains(t, got.stderr, `reading the namespace: namespaces "default" is forbidden`)
}

func TestAuditGivesEachPolicyItsVersion(t *testing.T) {
	const resource = "horizontalpodautoscalers"
	versions := policy("old", "autoscaling", "v1", resource, "object.apiVersion != 'autoscaling/v1'") +
		policy("any", "autoscaling", "*", resource, "object.apiVersion != 'autoscaling/v2'") + policy("idle", "", "v1", "pods/exec", "false")
	contains(t, celcheck(t, 1, versions, "audit", "-p", "-").stdout, "denied: old: refused\n", "denied: any: refused\n", "any     1\nold     1\n", "match: idle\n")
}

func TestAuditOfEveryKind(t *testing.T) {
	got := celcheck(t, 0, policy("p", "*", "*", "*", "has(object.metadata.uid)"), "audit", "-p", "-")
	if got.requests["list events"] != 1 || got.requests["list namespaces"] != 1 || got.requests["list validatingadmissionpolicies"] != 0 {
		t.Errorf("requests: %v", got.requests)
	}
}

func TestAuditShowsNoSecretData(t *testing.T) {
	quoting := strings.Replace(policy("quotes", "", "v1", "secrets", "false"), "message: refused", "messageExpression: string(object.data.password)", 1) +
		policy("errs", "", "v1", "secrets", "object.data[object.data.password] == ''") + policy("fixed", "", "v1", "secrets", "false")
	for _, format := range []string{"text", "json", "junit"} {
		got := celcheck(t, 1, quoting, "audit", "-p", "-", "-n", "shop", "-o", format)
		contains(t, got.stdout, "withheld", "refused")
		if strings.Contains(got.stdout+got.stderr, "aHVudGVyMg") {
			t.Errorf("the password is in:\n%s", got.stdout)
		}
	}
}

func TestAuditOfNothing(t *testing.T) {
	contains(t, celcheck(t, 2, policy("p", "", "v1", "nodes", "true"), "audit", "-p", "-").stderr, "nothing to check")
	contains(t, celcheck(t, 2, "", "audit", "--celgate-namespace", "lab").stderr, "nothing to check")
}

func TestRejectedConfigMapIsNamed(t *testing.T) {
	admin(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "["},
		"metadata": {"name": "broken", "namespace": "celgate-system", "labels": {"celgate.dev/policy": "true"}}}`, "create", "-f", "-")
	defer admin("", "delete", "configmap", "broken", "-n", "celgate-system")
	contains(t, celcheck(t, 1, "", "audit").stderr, "celcheck: warning: ConfigMap broken is rejected", "celgate-system/broken/a")
}

func TestDiffInCluster(t *testing.T) {
	current := string(expect.Must(os.ReadFile("testdata/policies.yaml")))
	celcheck(t, 0, current, "diff", "--cluster", "-")

	const mutation = `---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy, metadata: {name: shrink}, spec: {reinvocationPolicy: Never,
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]},
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{size: 4}"}}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: shrink}, spec: {policyName: shrink}}
`
	got := celcheck(t, 1, strings.Replace(current, ":latest", ":1", 1)+mutation, "diff", "--cluster", "-", "-n", "shop")
	contains(t, got.stdout, `Pod shop/bad: newly allowed: pinned: pin the image
Pod shop/good: newly denied: pinned: pin the image
Deployment shop/web: newly allowed: pinned: in the Pod template: pin the image
Widget shop/big: newly patched: shrink: replace /size

`)
}

func TestParamInFilesReplacesTheClusters(t *testing.T) {
	const param = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {size: '7'}}\n"
	files := string(expect.Must(os.ReadFile("testdata/policies.yaml"))) + param
	contains(t, celcheck(t, 1, files, "audit", "-p", "-").stdout, "Widget shop/big: warned: small: at most 7")
}

func TestAuditOfTheClustersOwnAdmissionPolicies(t *testing.T) {
	builtIn := policy("native", "example.com", "v1", "widgets", "false")
	admin(builtIn, "apply", "-f", "-")
	defer admin(builtIn, "delete", "-f", "-")
	listed := admin("", "get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "-o", "yaml")
	contains(t, celcheck(t, 1, listed, "audit", "--policies", "-").stdout, "Widget lab/big: denied: native: refused")
}

func TestBundleCanBePruned(t *testing.T) {
	apply := func(policies string) string {
		return admin(celcheck(t, 0, policies, "bundle", "-n", "bulk", "-").stdout,
			"apply", "-n", "bulk", "-f", "-", "--prune", "-l", "celgate.dev/policy=true", "--prune-allowlist", "core/v1/ConfigMap")
	}
	kept := policy("kept", "", "v1", "pods", "true")
	apply(kept + policy("removed", "", "v1", "pods", "true"))
	contains(t, apply(kept), "configmap/validating-kept unchanged", "configmap/validating-removed pruned")
}

func TestEvalKnowsThatCelgatesOwnNamespaceIsExempt(t *testing.T) {
	policies := filepath.Join(t.TempDir(), "policies.yaml")
	expect.Must(0, os.WriteFile(policies, []byte(policy("never", "", "v1", "configmaps", "false")), 0o600))
	for namespace, code := range map[string]int{"celgate-system": 0, "default": 1} {
		celcheck(t, code, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "eval", "--cluster", "-p", policies, "-n", namespace, "-")
	}
}

func TestTheClustersOwnPoliciesAndVersion(t *testing.T) {
	const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: bad, namespace: celgate-system}}"
	native := policy("native", "", "v1", "serviceaccounts", "object.metadata.name.orValue('') != 'bad'")
	admin(native, "apply", "-f", "-")
	defer admin(native, "delete", "-f", "-")
	asAdmin := []string{"--cluster", "--kubeconfig", controlPlane.Kubeconfig}

	contains(t, celcheck(t, 1, account, append([]string{"eval", "-"}, asAdmin...)...).stdout, "denied by native: refused")
	celcheck(t, 0, strings.Replace(account, "bad", "good", 1), append([]string{"eval", "-"}, asAdmin...)...)

	// The files take the place of celgate's policies, and of only that one of kube-apiserver's which they name.
	stricter := policy("native", "", "v1", "serviceaccounts", "object.metadata.name != 'a001'")
	contains(t, celcheck(t, 1, stricter, append([]string{"diff", "--target=apiserver", "-n", "bulk", "-"}, asAdmin...)...).stdout, "bulk/a001: newly denied: native")
	sorting := policy("sorting", "", "v1", "serviceaccounts", "[2, 1].sort() == [1, 2]")
	contains(t, celcheck(t, 2, sorting, append([]string{"diff", "--target=apiserver", "-"}, asAdmin...)...).stderr, "Kubernetes 1.34 does not accept it")
}

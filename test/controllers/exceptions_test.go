package controllers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
)

// noHostPID does not judge templates, so only celgate's own guard stands between a lookalike and the exception.
const noHostPID = `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: no-host-pid}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]},
  validations: [{expression: "!has(object.spec.hostPID)", message: remove hostPID}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-host-pid}, spec: {policyName: no-host-pid, validationActions: [Deny]}}
---
`

func exception(policies string, expires time.Time) string {
	return fmt.Sprintf(`{apiVersion: celgate.dev/v1alpha1, kind: PolicyException, metadata: {name: agent}, spec: {policyNames: [%s], reason: a test, expires: %q, matchResources: {
  resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, daemonsets], resourceNames: [agent]}]}}}`, policies, expires.Format(time.RFC3339))
}

func workload(kind, name, labels, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {%s}},
  template: {metadata: {labels: {%[3]s}}, spec: {containers: [{name: app, image: "app:1"}], %s}}}}`, kind, name, labels, spec)
}

func TestAnExceptionNamesAWorkload(t *testing.T) {
	n := newNamespace(t, "exceptions")
	policies := expect.Must(celcheck("", "library baseline-host-namespaces")) + "---" + noHostPID + exception("baseline-host-namespaces, no-host-pid", time.Now().AddDate(1, 0, 0))
	n.enforce(policies)
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		n.do(workload(kind, "agent", "kind: "+kind, "hostPID: true"), "create -f -")
		n.await("get pods --selector kind="+kind, "agent-")
		n.do("", "label pods --selector kind="+kind+" seen=yes")
		n.refused(workload(kind, "other", "a: b", "hostPID: true"), "in the Pod template")
	}

	copied := strings.NewReplacer(`"name": "agent-`, `"name": "copy-`, `"resourceVersion"`, `"selfLink"`).
		Replace(n.do("", "get pods --selector kind=DaemonSet --output json"))
	n.refused(copied, "remove hostPID")
	n.refused(workload("ReplicaSet", "agent-abc", "pod-template-hash: abc", "hostPID: true"),
		"remove hostPID (exception agent is for the Deployment agent, which did not make this ReplicaSet")

	report, err := celcheck("", "audit --namespace exceptions --kubeconfig "+controlPlane.Kubeconfig)
	if err != nil || !strings.Contains(report, "excused (exception agent): no-host-pid") {
		t.Errorf("the audit gave %v:\n%s", err, report)
	}
}

func TestALookalikeIsRefusedThoughNoPolicyJudgesTemplates(t *testing.T) {
	n := newNamespace(t, "lookalikes")
	n.enforce(noHostPID + exception("no-host-pid", time.Now().AddDate(1, 0, 0)))
	n.refused(workload("ReplicaSet", "agent-abc", "pod-template-hash: abc", "hostPID: true"), "did not make this ReplicaSet")
}

func TestADoubtfulExceptionIsReported(t *testing.T) {
	n := newNamespace(t, "doubtful")
	const unknown = `exception agent names the policy "no-host-pit", which no policy ConfigMap holds`
	if warnings := n.enforce(exception("no-host-pit", time.Now().Add(time.Hour))); !strings.Contains(warnings, unknown) {
		t.Errorf("applying it gave:\n%s", warnings)
	}
	if status := expect.Must(n.status()); !strings.Contains(status, unknown) || !strings.Contains(status, ", expires at ") {
		t.Errorf("the status is:\n%s", status)
	}
}

package controllers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
)

const careful = `{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app.kubernetes.io/name: web, celgate.dev/sidecar: "true"}}, spec: {
  initContainers: [{name: setup, image: "setup:1", resources: &resources {%s}, securityContext: &context {readOnlyRootFilesystem: true}}],
  containers: [{name: app, image: "nginx:1", resources: *resources, securityContext: *context, readinessProbe: {tcpSocket: {port: 80}}}]}}`

const wholeLibrary = "library restricted common mutations --param allowed-registries.registries=mirror.test/hub " +
	"--param registry-mirror.mirror=mirror.test/hub --param inject-sidecar.image=proxy:1"

// enforceLibrary deletes the params ConfigMaps once the policies are live, so that their default params count.
func (n namespace) enforceLibrary(args string) {
	printed := expect.Must(celcheck("", args+" --bundle"))
	var params, policies string
	for document := range strings.SplitSeq(printed, "\n---\n") {
		if strings.Contains(document, "celgate.dev/policy") {
			policies += document + "\n---\n"
		} else {
			params += document + "\n---\n"
		}
	}
	expect.Must(controlPlane.Kubectl(params, "apply -f -"))
	n.enforce(policies)
	expect.Must(controlPlane.Kubectl(params, "delete -f -"))
	expect.Must(0, expect.Eventually(n.Context(), func() error {
		_, err := celcheck("", "status --kubeconfig "+controlPlane.Kubeconfig)
		return expect.Text(err, "lacks the params of binding require-requests")
	}))
}

func TestTheWholeLibraryWorksTogether(t *testing.T) {
	n := newNamespace(t, "library")
	n.enforceLibrary(wholeLibrary)

	n.do(fmt.Sprintf(careful, "plain", "limits: {memory: 1Gi}"), "apply -f -")
	n.await("get pod plain --output jsonpath={.spec.initContainers[*].name}", "sidecar setup")
	n.do(fmt.Sprintf(careful, "plain", "limits: {memory: 1Gi}"), "apply -f -")
	n.do("", "debug plain --profile=restricted --image=busybox:1")
	n.refused(fmt.Sprintf(careful, "unlimited", ""), "set resources.limits for memory")

	for name, limits := range map[string]string{
		"small": "default: {memory: 32Mi, cpu: 20m}, max: {memory: 32Mi, cpu: 20m}",
		"large": "default: {memory: 1Gi, cpu: '1'}, min: {memory: 512Mi, cpu: 500m}",
	} {
		ranged := newNamespace(t, name)
		ranged.do("{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, "+limits+"}]}}", "create -f -")
		ranged.do(fmt.Sprintf(careful, "defaulted", ""), "create -f -")
		ranged.do(strings.Replace(workload("Deployment", "web", "app.kubernetes.io/name: web", ""), `"app:1"`,
			`"app:1", securityContext: {readOnlyRootFilesystem: true}, readinessProbe: {tcpSocket: {port: 80}}`, 1), "create -f -")
		ranged.await("get pods", "web-")
	}
	namespace{t, "small"}.do(fmt.Sprintf(careful, "explicit", "limits: {memory: 16Mi, cpu: 10m}"), "create -f -")
}

func TestATrialOfTheLibraryIsHarmlessAndTrue(t *testing.T) {
	n := newNamespace(t, "trial")
	n.enforceLibrary(wholeLibrary + " --action Warn")
	output := n.do(fmt.Sprintf(careful, "web", ""), "create -f - --output jsonpath={.spec.containers[0].image}")
	if !strings.HasSuffix(output, "nginx:1") || strings.Count(output, "Warning") != 1 || !strings.Contains(output, "require-limits") {
		t.Errorf("want the image as it was, and a warning only of what no mutation mends:\n%s", output)
	}
	if entries := n.do("", "get validatingwebhookconfiguration,mutatingwebhookconfiguration celgate --output yaml"); strings.Contains(entries, "failurePolicy: Fail") {
		t.Errorf("an entry fails closed:\n%s", entries)
	}
}

func TestAuditPassesOverWhatNobodyCanMend(t *testing.T) {
	n := newNamespace(t, "history")
	n.do(strings.Replace(workload("Deployment", "web", "a: b", ""), "app:1", "app:latest", 1), "create -f -")
	n.await("get pods", "web-")
	n.do("", `patch deployment web --type json --patch [{"op":"add","path":"/spec/strategy","value":{"type":"Recreate"}},{"op":"add","path":"/spec/template/spec/containers/0/image","value":"app:2"}]`)
	n.await("get pods --output jsonpath=[{.items[*].spec.containers[0].image}]", "[app:2]")
	audit := "audit --policies - --kubeconfig " + controlPlane.Kubeconfig
	if report, err := celcheck(expect.Must(celcheck("", "library no-latest-tag")), audit+" --namespace history"); err != nil {
		t.Errorf("a superseded ReplicaSet was judged:\n%s", report)
	}

	rbac := expect.Must(celcheck("", "library no-cluster-admin no-public-bindings no-rbac-wildcards"))
	if report, err := celcheck(rbac, audit); err != nil {
		t.Errorf("Kubernetes' own roles were reported:\n%s", report)
	}
	n.do("", `patch clusterrolebinding cluster-admin --type json --patch [{"op":"add","path":"/subjects/-","value":{"kind":"User","name":"ann"}}]`)
	if report, _ := celcheck(rbac, audit); !strings.Contains(report, "User ann: bind a narrower role") {
		t.Errorf("an edit of a built-in binding was not reported:\n%s", report)
	}
}

func TestApplyingAgainChangesNothing(t *testing.T) {
	n := newNamespace(t, "provenance")
	n.enforce(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy, metadata: {name: short}, spec: {reinvocationPolicy: Never,
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]},
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}, spec: Object.spec{replicas: 0}}"}}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: short}, spec: {policyName: short}}`)
	manifest := strings.Replace(workload("Deployment", "web", "a: b", ""), "spec: {", "spec: {replicas: 3, ", 1)
	for range 3 {
		if generation := n.do(manifest, "apply --server-side -f - --output jsonpath={.metadata.generation}"); generation != "1" {
			t.Fatalf("the generation is %s", generation)
		}
	}
}

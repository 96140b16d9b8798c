// Package celcheck_test runs the celcheck binary against a real kube-apiserver.
package celcheck_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
)

// The tests share one control plane, and what testdata puts in it.
var (
	controlPlane     *lab.Cluster
	binary, auditLog string
)

// auditPolicy has the cluster log each request before it answers.
const auditPolicy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [ResponseComplete]\nrules: [{level: Metadata}]\n"

// pagedObjects is more than two pages.
const pagedObjects = 520

func TestMain(m *testing.M) {
	folder := expect.Must(os.MkdirTemp("", "celcheck-cluster"))
	defer os.RemoveAll(folder)
	auditLog = filepath.Join(folder, "audit.log")
	policyFile := filepath.Join(folder, "audit.yaml")
	expect.Must(0, os.WriteFile(policyFile, []byte(auditPolicy), 0o600))
	controlPlane = expect.Must(lab.Start(context.Background(), lab.Options{APIServerFlags: []string{"--audit-policy-file=" + policyFile, "--audit-log-path=" + auditLog}}))
	defer controlPlane.Stop()
	binary = expect.Must(controlPlane.Build("celcheck"))

	admin("", "apply", "-f", "testdata/cluster.yaml")
	admin("", "wait", "--for=condition=Established", "crd/widgets.example.com")
	admin("", "apply", "-f", "testdata/objects.yaml")
	var many strings.Builder
	for i := range pagedObjects {
		fmt.Fprintf(&many, `{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a%03d", "namespace": "bulk"}}`, i)
	}
	admin(many.String(), "create", "--validate=false", "-f", "-")
	admin(expect.Must(lab.Output(context.Background(), binary, "bundle", "testdata/policies.yaml")), "apply", "-f", "-")

	config := expect.Must(clientcmd.LoadFromFile(controlPlane.Kubeconfig))
	own := config.Contexts[config.CurrentContext]
	for _, name := range []string{"reader", "tenant"} {
		config.AuthInfos[name], config.Contexts[name] = config.AuthInfos[own.AuthInfo].DeepCopy(), own.DeepCopy()
		config.AuthInfos[name].Impersonate, config.Contexts[name].AuthInfo = name, name
	}
	config.CurrentContext = "reader"
	expect.Must(0, clientcmd.WriteToFile(*config, filepath.Join(folder, "kubeconfig")))
	expect.Must(0, os.Setenv("KUBECONFIG", filepath.Join(folder, "kubeconfig")))
	m.Run()
}

func admin(stdin string, args ...string) string {
	return expect.Must(controlPlane.Kubectl(stdin, strings.Join(args, " ")))
}

// outcome is one run of celcheck, with the requests that it made as "verb resource".
type outcome struct {
	stdout, stderr string
	requests       map[string]int
}

// celcheck also checks, for every run, that nothing was written.
func celcheck(t *testing.T, wantCode int, stdin string, args ...string) outcome {
	t.Helper()
	logged := expect.Must(os.Stat(auditLog)).Size()
	var stdout, stderr strings.Builder
	command := exec.Command(binary, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	o := outcome{stdout.String(), stderr.String(), map[string]int{}}
	if code := command.ProcessState.ExitCode(); code != wantCode {
		t.Fatalf("exit code %d, want %d\n%s%s", code, wantCode, o.stdout, o.stderr)
	}
	for lines := bufio.NewScanner(bytes.NewReader(expect.Must(os.ReadFile(auditLog))[logged:])); lines.Scan(); {
		var event auditv1.Event
		// The last line may be unfinished, and is then one of the server's own requests.
		if json.Unmarshal(lines.Bytes(), &event) != nil || event.User.Username != "admin" || event.ObjectRef == nil {
			continue
		}
		o.requests[event.Verb+" "+event.ObjectRef.Resource]++
		if event.Verb != "get" && event.Verb != "list" && event.ObjectRef.Resource != "subjectaccessreviews" {
			t.Errorf("celcheck made the request %s %s", event.Verb, event.RequestURI)
		}
	}
	return o
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	if err := expect.Text(text, wanted...); err != nil {
		t.Error(err)
	}
}

// policy is a validating policy with a binding that denies.
func policy(name, group, version, resource, expression string) string {
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [%q], resources: [%q], operations: [CREATE]}]}, validations: [{expression: %q, message: refused}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}
`, name, group, version, resource, expression)
}

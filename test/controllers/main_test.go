// Package controllers_test runs celgate beside kube-controller-manager, with kube-apiserver's default admission plugins.
package controllers_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

// The tests share one control plane and one celgate, and each has a namespace of its own.
var controlPlane *lab.Cluster

func TestMain(m *testing.M) {
	ctx := context.Background()
	controlPlane = expect.Must(lab.Start(ctx, lab.Options{
		Controllers:    []string{"deployment", "replicaset", "daemonset", "statefulset", "job", "replicationcontroller", "clusterrole-aggregation"},
		APIServerFlags: []string{"--disable-admission-plugins=TaintNodesByCondition"}, // No kubelet would lift the taint.
	}))
	defer controlPlane.Stop()
	expect.Must(controlPlane.Build("celcheck"))
	expect.Must(controlPlane.Kubectl("", "create namespace celgate-system"))
	expect.Must(controlPlane.Kubectl("{apiVersion: v1, kind: Node, metadata: {name: node}}", "create -f -"))

	celgate := expect.Must(launch.New(expect.Must(controlPlane.Build("celgate")), expect.Must(os.Create(filepath.Join(controlPlane.Folder, "celgate.log")))))
	expect.Must(0, celgate.Start("--kubeconfig", controlPlane.Kubeconfig, "--url", celgate.URL()))
	defer celgate.Kill()
	expect.Must(0, celgate.Await(ctx, "/readyz"))
	m.Run()
}

func celcheck(stdin, args string) (string, error) {
	return lab.Run(stdin, filepath.Join(controlPlane.Folder, "celcheck"), strings.Fields(args)...)
}

// namespace is where one test works.
type namespace struct {
	*testing.T
	name string
}

func newNamespace(t *testing.T, name string) namespace {
	n := namespace{t, name}
	n.do("", "create namespace "+name)
	n.await("get serviceaccount default", "default")
	return n
}

func (n namespace) try(stdin, args string) (string, error) {
	return controlPlane.Kubectl(stdin, "--namespace "+n.name+" "+args)
}

func (n namespace) do(stdin, args string) string {
	n.Helper()
	output, err := n.try(stdin, args)
	if err != nil {
		n.Fatal(err)
	}
	return output
}

func (n namespace) refused(manifest, why string) {
	n.Helper()
	if output, err := n.try(manifest, "create -f -"); err == nil || !strings.Contains(output, why) {
		n.Errorf("want a refusal with %q, got:\n%s", why, output)
	}
}

// await repeats a command until its output has all that is wanted.
func (n namespace) await(args string, wanted ...string) {
	n.Helper()
	if err := expect.Eventually(n.Context(), func() error {
		output, _ := n.try("", args)
		return expect.Text(output, wanted...)
	}); err != nil {
		n.Fatalf("kubectl %s: %v", args, err)
	}
}

// enforce puts policies into effect until the test ends, and returns the warnings of applying them.
func (n namespace) enforce(policies string) string {
	n.Helper()
	bundled := expect.Must(celcheck(policies, "bundle -"))
	n.Cleanup(func() {
		expect.Must(controlPlane.Kubectl("", "delete configmaps --namespace celgate-system --selector celgate.dev/policy"))
		expect.Must(n.status())
	})
	warnings := expect.Must(controlPlane.Kubectl(bundled, "apply -f -"))
	expect.Must(n.status())
	return warnings
}

func (n namespace) status() (string, error) {
	return celcheck("", "status --wait --kubeconfig "+controlPlane.Kubeconfig)
}

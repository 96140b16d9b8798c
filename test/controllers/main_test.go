// Package controllers_test runs celgate beside kube-controller-manager, with kube-apiserver's default admission plugins.
package controllers_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

// The tests share one control plane and one celgate, and each has a namespace of its own.
var controlPlane *lab.Cluster

func TestMain(m *testing.M) {
	ctx := context.Background()
	controlPlane = must(lab.Start(ctx, lab.Options{
		Controllers:    []string{"deployment", "replicaset", "daemonset", "statefulset", "job", "replicationcontroller", "clusterrole-aggregation"},
		APIServerFlags: []string{"--disable-admission-plugins=TaintNodesByCondition"}, // no kubelet would lift the taint
	}))
	defer controlPlane.Stop()
	must(exec.Command("go", "build", "-o", controlPlane.Folder, "github.com/celgate/celgate/cmd/...").Output())
	must(kubectl("", "create namespace celgate-system"))
	must(kubectl("{apiVersion: v1, kind: Node, metadata: {name: node}}", "create -f -"))

	celgate := must(launch.New(filepath.Join(controlPlane.Folder, "celgate"), must(os.Create(filepath.Join(controlPlane.Folder, "celgate.log")))))
	must(0, celgate.Start("--kubeconfig", controlPlane.Kubeconfig, "--url", celgate.URL()))
	defer celgate.Kill()
	must(0, celgate.Await(ctx, "/readyz"))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// run gives a program's warnings and errors too.
func run(stdin, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), args, err, output)
	}
	return string(output), err
}

func kubectl(stdin, args string) (string, error) {
	flags := []string{"--kubeconfig", controlPlane.Kubeconfig, "--cache-dir", filepath.Join(controlPlane.Folder, "cache")}
	return run(stdin, filepath.Join(must(lab.Assets(context.Background())), "kubectl"), append(flags, strings.Fields(args)...)...)
}

func celcheck(stdin, args string) (string, error) {
	return run(stdin, filepath.Join(controlPlane.Folder, "celcheck"), strings.Fields(args)...)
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
	return kubectl(stdin, "--namespace "+n.name+" "+args)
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
func (n namespace) await(args string, wanted ...string) string {
	n.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		output, _ := n.try("", args)
		found := 0
		for _, want := range wanted {
			found += min(strings.Count(output, want), 1)
		}
		if found == len(wanted) {
			return output
		}
		if time.Now().After(deadline) {
			n.Fatalf("kubectl %s: want %q in:\n%s", args, wanted, output)
		}
	}
}

// enforce puts policies into effect until the test ends, and returns the warnings of applying them.
func (n namespace) enforce(policies string) string {
	n.Helper()
	bundled := must(celcheck(policies, "bundle -"))
	n.Cleanup(func() {
		must(kubectl("", "delete configmaps --namespace celgate-system --selector celgate.dev/policy"))
		must(n.status())
	})
	warnings := must(kubectl(bundled, "apply -f -"))
	must(n.status())
	return warnings
}

func (n namespace) status() (string, error) {
	return celcheck("", "status --wait --kubeconfig "+controlPlane.Kubeconfig)
}

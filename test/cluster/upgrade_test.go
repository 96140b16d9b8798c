package cluster_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celgate/celgate/test/internal/launch"
)

// released is the commit whose stored objects must open, and beside whose replicas this one must serve.
const released = "24a5c95"

func (f *fixture) releasedReplica() *launch.Celgate {
	if exec.Command("git", "cat-file", "-e", released).Run() != nil {
		f.Skip("the released commit is not in this checkout's history")
	}
	folder := f.TempDir()
	for _, command := range []*exec.Cmd{
		exec.Command("git", "-C", "../..", "archive", "--output", filepath.Join(folder, "source.tar"), released),
		exec.Command("tar", "-C", folder, "-xf", filepath.Join(folder, "source.tar")),
		exec.Command("go", "-C", folder, "build", "-o", ".", "./cmd/celgate"),
	} {
		if output, err := command.CombinedOutput(); err != nil {
			f.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	replica, err := launch.New(filepath.Join(folder, "celgate"), f.Output())
	f.must(err)
	return replica
}

func TestARollingUpgradeAndARollback(t *testing.T) {
	f := generatingFixture(t)
	old := f.releasedReplica()
	labelled := func(label string) string {
		return generator("upgraded", viewers, `object: {expression: "Object{apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: {'name': 'deny', 'labels': {'`+label+`': 'x'}}}"}`)
	}
	colonless := strings.NewReplacer("team:view", "team").Replace
	made, binding := stub("networking.k8s.io/v1", "NetworkPolicy", "upgraded", "deny", ""), stub("rbac.authorization.k8s.io/v1", "RoleBinding", "upgraded", "team", "")
	f.apply(namespace("upgraded", "upgraded: it") + "\n---\n" + crd("Rolled", "rolleds", "", "v1", "v2"))
	f.setPolicies("pods", onlyInDefault("pods", "the last good version"))
	f.setPolicies("generators", colonless(labelled("old")))
	f.launch(old, "--pod-name=old", "--shutdown-delay=1s")
	f.gateway.LeadTo(old.Address)
	f.becomesClosed()
	f.becomesStored(made, "x", "metadata", "labels", "old")
	f.eventually(func() error { return want("copies", len(f.copies()), 2) })
	f.must(old.Stop())
	f.setPolicies("pods", broken)
	f.launch(old, "--pod-name=old", "--shutdown-delay=1s")
	f.becomesDenied(pod("kube-public"), "the last good version")
	defer f.keepChecking()()

	// Each of them enforces a new policy on a new resource, whichever leads.
	bothEnforce := func(resource, document string) {
		t.Helper()
		f.setPolicies("added", refusing("added", resource, "the added policy"))
		f.eventually(func() error {
			output, _ := f.tool(celcheck, "status").Output() // One ConfigMap is broken.
			return wantText(string(output), "live      added")
		})
		f.becomesDenied(document, "the added policy")
	}
	f.Log("the released replica leads")
	f.start("--pod-name=new")
	f.must(want("both serve one certificate", f.servedBy(f.celgate).Equal(f.servedBy(old)), true))
	f.gateway.LeadNewTo(old.Address, f.celgate.Address)
	bothEnforce(rule("example.com", "v1", "rolleds"), stub("example.com/v2", "Rolled", "default", "a", ""))

	f.Log("the new replica leads")
	f.gateway.LeadNewTo(f.celgate.Address)
	f.must(old.Stop())
	f.becomesMeasured(f.celgate, "celgate_leader 1")
	f.launch(old, "--pod-name=old", "--shutdown-delay=1s")
	f.must(old.Await(t.Context(), "/readyz"))
	f.gateway.LeadNewTo(old.Address, f.celgate.Address)
	bothEnforce(rule("example.com", "v2", "rolleds"), stub("example.com/v1", "Rolled", "default", "a", ""))

	f.Log("what the released one generated is kept")
	f.becomesListed(2)
	f.must(want("writes", len(f.audited(`"impersonatedUser":{"username":"celgate"`, `"namespace":"upgraded"`)), 2))
	f.setPolicies("generators", colonless(labelled("new")))
	f.becomesStored(made, nil, "metadata", "labels", "old")
	f.apply(namespace("upgraded", ""))
	f.becomesAbsent(binding)
}

package cluster_test

import (
	"bytes"
	"errors"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

func TestRulesCoverAReplicaThatLagsAndLeadershipPassesOn(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("one", refusing("pods", onPods, "no"))
	f.start("--pod-name=first")
	second := f.addReplica("--pod-name=second")
	output, err := f.tool(celcheck, "status", "--wait").Output()
	f.must(errors.Join(err, wantText(string(output), "first    leader"), wantText(string(output), "second   follower"), wantText(string(output), "live      one")))

	second.Signal(launch.Pause)
	f.setPolicies("one", refusing("accounts", rule("", "v1", "serviceaccounts"), "no accounts"))
	f.becomesDenied(account("default", "a", ""), "no accounts")
	f.eventually(func() error {
		output, err := f.tool(celcheck, "status").Output()
		return errors.Join(expect.Text(err, "exit status 1"), wantText(string(output), "pending   one\n\nThe replicas do not agree."))
	})
	f.must(want("a rule for pods", f.isRegistered("pods"), true))

	second.Signal(launch.Resume)
	f.must(f.tool(celcheck, "status", "--wait").Run())
	f.becomesRegistered("pods", false)

	f.gateway.LeadTo(second.Address)
	f.celgate.Signal(syscall.SIGKILL)
	f.setPolicies("one", refusing("pods", onPods, "under the second leader"))
	f.becomesDenied(pod("default"), "under the second leader")
	f.becomesMeasured(second, "celgate_leader 1")

	// The dead replica's rules go with its Lease.
	f.must(want("a rule for serviceaccounts", f.isRegistered("serviceaccounts"), true))
	f.becomesRegistered("serviceaccounts", false)
}

func TestLeaseSaysHowAReplicaWasStarted(t *testing.T) {
	f := newFixture(t)
	t.Setenv("CELGATE_LOG_LEVEL", "warn")
	t.Setenv("CELGATE_TOKEN", "hunter2")
	f.start("--pod-name=first")
	leases := f.clients.CoordinationV1().Leases(home)
	annotation := func(key string) string {
		lease, _ := leases.Get(t.Context(), "celgate-replica-first", metav1.GetOptions{})
		return lease.Annotations["celgate.dev/"+key]
	}
	f.eventually(func() error { return want("length of the policy hash", len(annotation("policy-hash")), 56) })
	f.must(wantText(annotation("args"), `"--pod-name","first"`))
	f.must(wantText(annotation("env"), `"CELGATE_LOG_LEVEL":"warn","CELGATE_TOKEN":"********"`))

	// A mark in the annotation outlasts a write of the Lease, as the configuration's hash is the same.
	_, err := leases.Patch(t.Context(), "celgate-replica-first", types.MergePatchType, []byte(`{"metadata":{"annotations":{"celgate.dev/args":"mark"}}}`), metav1.PatchOptions{})
	f.must(err)
	before := annotation("policy-hash")
	f.setPolicies("one", refusing("pods", onPods, "no"))
	f.eventually(func() error { return want("the policy hash is the same", annotation("policy-hash") == before, false) })
	f.must(want("args", annotation("args"), "mark"))

	f.must(f.celgate.Stop())
	output, err := f.tool(celcheck, "status").Output()
	f.must(errors.Join(expect.Text(err, "exit status 1"), wantText(string(output), "No replica is running.")))
}

func TestMissingRightIsLoggedWithItsRule(t *testing.T) {
	f := newFixture(t)
	var log bytes.Buffer
	command := f.tool(binary, "--kubeconfig", f.kubeconfig, "--namespace", "kube-public", "--listen", f.celgate.Address, "--ops-listen", f.celgate.OpsAddress)
	command.Stderr = &log
	f.must(expect.Text(command.Run(), "exit status 1"))
	f.must(wantText(log.String(), `a Role in kube-public with the rule {apiGroups: [\"coordination.k8s.io\"], resources: [leases]`))
	f.must(want("missing cluster-wide rights", strings.Count(log.String(), "a ClusterRole"), 0))
}

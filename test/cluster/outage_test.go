package cluster_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestRequestWaitsForSync(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "checked after all"))
	f.start()
	f.becomesDenied(pod("default"), "checked after all")
	f.becomesClosed()
	f.must(f.celgate.Stop())

	// Without the right to list namespaces, the next process cannot sync.
	f.grant("celgate", "", "namespaces", "get")
	f.launch(f.celgate)
	f.must(f.celgate.Await(t.Context(), "/healthz"))
	answer := make(chan error, 1)
	go func() {
		_, err := f.create(pod("default"))
		answer <- err
	}()
	select {
	case err := <-answer:
		t.Fatalf("answered before syncing: %v", err)
	case <-time.After(500 * time.Millisecond):
	}
	if f.celgate.Probe("/readyz") {
		t.Error("ready before syncing")
	}

	f.grant("celgate", "", "namespaces", "get, list, watch")
	f.must(expect.Text(<-answer, "checked after all"))
}

func TestServesWithoutKubeAPIServerAndCatchesUp(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "before the outage"))
	f.start()
	f.becomesClosed()

	restarted := make(chan error)
	go func() { restarted <- controlPlane.RestartAPIServer(t.Context()) }()
	for down := true; down; {
		select {
		case err := <-restarted:
			f.must(err)
			down = false
		case <-time.After(100 * time.Millisecond):
			if !f.celgate.Probe("/readyz") {
				t.Error("not ready while kube-apiserver was away")
			}
		}
	}
	f.becomesDenied(pod("default"), "before the outage")
	f.setPolicies("pods", refusing("accounts", rule("", "v1", "serviceaccounts"), "after the outage"))
	f.becomesDenied(account("default", "a", ""), "after the outage")
}

func TestSIGTERMFailsReadinessAndServesOn(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "still serving"))
	f.start("--shutdown-delay=1h")
	f.becomesDenied(pod("default"), "still serving")

	f.celgate.Signal(syscall.SIGTERM)
	f.eventually(func() error { return want("ready", f.celgate.Probe("/readyz"), false) })
	_, err := f.create(pod("default"))
	f.must(expect.Text(err, "still serving"))
	f.celgate.Signal(syscall.SIGKILL)
	f.must(expect.Text(f.celgate.Wait(), "killed"))
}

package cluster_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/celgate/celgate/server/certificate"
)

func TestRequestWaitsForSync(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "checked after all"))
	f.start()
	f.becomesDenied(pod("default"), "checked after all")
	f.must(f.celgate.Stop())

	// Without the right to list namespaces, the next process cannot sync.
	f.grant("celgate", "", "namespaces", "get")
	f.launch()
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
	f.must(wantError(<-answer, "checked after all"))
}

func TestDenyingEverythingLeavesAWayOut(t *testing.T) {
	f := newFixture(t)
	const (
		role  = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}`
		node  = `{apiVersion: v1, kind: Node, metadata: {name: worker}}`
		lease = `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: l, namespace: default}}`
	)
	healing, ordinary := []string{pod("kube-system"), node, lease}, []string{pod("default"), role}
	f.setPolicies("everything", refusing("everything", rule("*", "*", "*/*"), "nothing is allowed"))
	f.start()
	for _, document := range append(healing, ordinary...) {
		f.becomesDenied(document, "nothing is allowed")
	}
	f.becomesAllowed(pod(home))

	f.must(f.celgate.Stop())
	for _, document := range ordinary {
		f.becomesDenied(document, "failed calling webhook")
	}
	for _, document := range append(healing, pod(home)) {
		f.becomesAllowed(document)
	}

	f.setPolicies("everything")
	f.start()
	f.becomesAllowed(pod("default"))
}

func TestReplicasAgreeOnOneCertificate(t *testing.T) {
	f := newFixture(t)
	for _, host := range []string{"first.test", "moved.test"} {
		var replicas errgroup.Group
		bundles := make([]certificate.Bundle, 3)
		for i := range bundles {
			replicas.Go(func() (err error) {
				bundles[i], err = certificate.Shared(t.Context(), f.clients.CoreV1().Secrets(home), "race-tls", host)
				return err
			})
		}
		f.must(replicas.Wait())
		for _, bundle := range bundles {
			var holder certificate.Holder
			f.must(holder.Set(bundle))
			served, err := holder.GetCertificate(nil)
			f.must(errors.Join(err, served.Leaf.VerifyHostname(host)))
			if !bytes.Equal(bundle.CA, bundles[0].CA) {
				t.Error("replicas have different authorities")
			}
		}
	}
}

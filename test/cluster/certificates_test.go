package cluster_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

func (f *fixture) becomesReplaced(replica *launch.Celgate, old *x509.Certificate) {
	f.Helper()
	f.eventually(func() error { return want("the certificate is the same", f.servedBy(replica).Equal(old), false) })
}

func (f *fixture) becomesDistrusted(old *x509.Certificate) {
	f.Helper()
	f.eventually(func() error {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(f.entries()[0].ClientConfig.CABundle)
		_, err := old.Verify(x509.VerifyOptions{Roots: roots})
		return expect.Text(err, "unknown authority")
	})
}

func TestReplicasShareAndRotateTheirCertificate(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", onlyInDefault("pods", "no"))
	second := f.newReplica()
	f.launch(second)
	f.start()
	f.must(second.Await(t.Context(), "/readyz"))
	first := f.servedBy(f.celgate)
	f.must(want("both serve one certificate", f.servedBy(second).Equal(first), true))
	f.becomesMeasured(second, fmt.Sprint("celgate_certificate_expiry_timestamp_seconds ", float64(first.NotAfter.Unix())))
	f.becomesClosed()
	f.gateway.LeadNewTo(f.celgate.Address, second.Address)
	f.becomesDenied(pod("kube-public"), "denied request")
	defer f.keepChecking()()

	f.must(f.clients.CoreV1().Secrets(home).Delete(t.Context(), "celgate-tls", metav1.DeleteOptions{}))
	f.becomesReplaced(f.celgate, first)
	f.becomesReplaced(second, first)
	f.becomesDistrusted(first)
}

func TestCertificateIsRenewedBeforeItEnds(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", onlyInDefault("pods", "no"))
	f.start()
	f.becomesClosed()
	longLived := f.servedBy(f.celgate)
	f.must(f.celgate.Stop())

	// The shorter lifetime makes the stored certificate due, with no risk that it ends while the machine is busy.
	f.start("--certificate-lifetime=21s")
	f.becomesDenied(pod("kube-public"), "denied request")
	defer f.keepChecking()()
	f.becomesReplaced(f.celgate, longLived)
	f.must(want("the new certificate ends sooner", f.servedBy(f.celgate).NotAfter.Before(longLived.NotAfter), true))
}

func TestGivenCertificateChangesItsAuthority(t *testing.T) {
	f := newFixture(t)
	// One file holds the chain and the key, and is also the default for the authorities.
	file := filepath.Join(t.TempDir(), "tls.pem")
	issue := func() {
		chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		f.must(errors.Join(err, os.WriteFile(file+".new", append(chain, key...), 0o600), os.Rename(file+".new", file)))
	}
	issue()
	f.setPolicies("pods", onlyInDefault("pods", "no"))
	f.start("--tls-cert-file", file, "--tls-key-file", file)
	f.becomesClosed()
	f.becomesDenied(pod("kube-public"), "denied request")
	first := f.servedBy(f.celgate)
	defer f.keepChecking()()

	issue()
	f.becomesReplaced(f.celgate, first)
	f.becomesDistrusted(first)
	f.must(want("the key is registered", bytes.Contains(f.entries()[0].ClientConfig.CABundle, []byte("PRIVATE")), false))
}

package cluster_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/server/certificate"
	"github.com/celgate/celgate/test/launch"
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
		return wantError(err, "unknown authority")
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
	f.gateway.leadNewTo(f.celgate.Address, second.Address)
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
		bundle, err := certificate.Generate("127.0.0.1")
		f.must(errors.Join(err, os.WriteFile(file+".new", append(bundle.Chain, bundle.Key...), 0o600), os.Rename(file+".new", file)))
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

// An installation from before the election has no Leases, no copies, no check and nothing but entries in its configurations.
func TestUpgradeFromAnInstallationWithoutLeases(t *testing.T) {
	f := newFixture(t)
	policy := onlyInDefault("pods", "no")
	f.setPolicies("pods", policy)
	bundle, err := certificate.Generate("127.0.0.1")
	f.must(err)
	_, err = f.clients.CoreV1().Secrets(home).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "celgate-tls"}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{"tls.crt": bundle.Chain, "tls.key": bundle.Key, "ca.crt": bundle.CA},
	}, metav1.CreateOptions{})
	f.must(err)
	_, err = f.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &v1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "celgate"},
		Webhooks: []v1.ValidatingWebhook{{
			Name:         "fail-closed-1.validate.celgate.dev",
			ClientConfig: v1.WebhookClientConfig{URL: new(f.gateway.url() + "/validate/as-sent"), CABundle: bundle.CA},
			Rules: []v1.RuleWithOperations{{
				Operations: []v1.OperationType{v1.Create}, Rule: v1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			SideEffects: new(v1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	f.must(err)

	// Such a replica behaves like one that serves files with the Secret's certificate.
	folder := t.TempDir()
	for name, content := range map[string][]byte{"policy.yaml": []byte(policy), "tls.crt": bundle.Chain, "tls.key": bundle.Key} {
		f.must(os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	old := f.newReplica()
	f.must(old.Start("--policies", folder, "--tls-cert-file", filepath.Join(folder, "tls.crt"), "--tls-key-file", filepath.Join(folder, "tls.key")))
	t.Cleanup(func() { f.must(old.Stop()) })
	f.gateway.leadTo(old.Address)
	f.becomesDenied(pod("kube-public"), "denied request")
	defer f.keepChecking()()

	f.start()
	f.must(want("an entry fails closed", f.failsClosed(), true))
	f.must(want("both serve one certificate", f.servedBy(f.celgate).Equal(f.servedBy(old)), true))
	f.gateway.leadNewTo(f.celgate.Address)
	f.setPolicies("more", refusing("accounts", rule("", "v1", "serviceaccounts"), "no"))
	f.becomesRegistered("serviceaccounts", true)
}

package cluster_test

import (
	"crypto/ed25519"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestAClusterHealsAndUpgradesWithoutCelgate(t *testing.T) {
	f := newFixture(t)
	f.grant("tenant", "rbac.authorization.k8s.io", "roles", "create")
	f.grant("tenant", "rbac.authorization.k8s.io", "clusterroles", "create")
	rbac := func(kind, namespace, name string) string {
		return stub("rbac.authorization.k8s.io/v1", kind, namespace, name, "")
	}
	type request struct{ user, document string }
	healing := []request{
		{"system:apiserver", rbac("ClusterRole", `""`, "system:new")},
		{"system:apiserver", account("default", "a", "")},
		{"", stub("storage.k8s.io/v1", "CSINode", `""`, "worker", "spec: {drivers: []}")},
		{"", certificateRequest(t)},
		{"", rbac("ClusterRole", `""`, "celgate-params")},
		{"", rbac("Role", "default", "celgate-params")},
	}
	ordinary := []request{
		{"system:other", rbac("ClusterRole", `""`, "system:new")},
		{"", rbac("ClusterRole", `""`, "celgate-other")},
		{"", rbac("Role", "default", "celgate")},
		{"tenant", rbac("ClusterRole", `""`, "celgate-params")},
		{"tenant", rbac("Role", "default", "celgate-params")},
	}
	check := func(requests []request, text string) {
		t.Helper()
		for _, r := range requests {
			if _, err := f.createAs(r.user, r.document); expect.Text(err, text) != nil {
				t.Errorf("%s by %q: %v", r.document, r.user, expect.Text(err, text))
			}
		}
	}
	f.must(f.clients.RbacV1().ClusterRoles().Delete(t.Context(), "system:heapster", metav1.DeleteOptions{}))
	f.setPolicies("everything", denyingEverything)
	f.start()
	f.becomesWell()
	f.becomesDenied(pod("default"), "nothing is allowed")
	check(append(healing, ordinary...), "nothing is allowed")

	f.must(f.celgate.Stop())
	f.becomesDenied(pod("default"), "failed calling webhook")
	check(healing, "<nil>")
	check(ordinary, "failed calling webhook")

	// It exits if it cannot restore its built-in role.
	f.must(controlPlane.RestartAPIServer(t.Context()))
	_, err := f.clients.RbacV1().ClusterRoles().Get(t.Context(), "system:heapster", metav1.GetOptions{})
	f.must(err)
}

func certificateRequest(t *testing.T) string {
	_, key, keyErr := ed25519.GenerateKey(nil)
	request, err := cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:worker"}, nil, nil)
	if err := errors.Join(keyErr, err); err != nil {
		t.Fatal(err)
	}
	return stub("certificates.k8s.io/v1", "CertificateSigningRequest", `""`, "worker",
		fmt.Sprintf("spec: {signerName: example.com/a, usages: [client auth], request: %s}", base64.StdEncoding.EncodeToString(request)))
}

func TestAnOutageSparesWhatNoObjectSelectorSelects(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("some", policy("Validating", "some", rule("", "v1", "serviceaccounts"), `validations: [{expression: "false"}]`,
		"validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {says: this}}}"))
	f.start()
	f.becomesWell()
	f.must(f.celgate.Stop())
	f.becomesDenied(account("default", "a", "this"), "failed calling webhook")
	f.becomesAllowed(account("default", "a", "that"))
}

func TestDeletingTheNamespaceLeavesNoEntry(t *testing.T) {
	for _, running := range []bool{true, false} {
		t.Run(fmt.Sprint("a replica runs: ", running), func(t *testing.T) {
			f, name := newFixture(t), fmt.Sprint("doomed-", running)
			f.apply(namespace(name, "") + "\n---\n" + strings.Replace(policyMap("everything", denyingEverything), home, name, 1))
			f.start("--kubeconfig", controlPlane.Kubeconfig, "--namespace", name)
			f.becomesClosed()
			if running { // Nothing collects garbage, as when the deletion hangs.
				f.delete(namespace(name, ""))
				f.becomesAllowed(pod("default"))
				return
			}
			f.must(f.celgate.Stop())
			f.becomesDenied(pod("default"), "failed calling webhook")
			f.delete(namespace(name, ""))
			f.startControllers("garbagecollector,namespace")
			f.eventually(func() error {
				_, err := f.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "celgate", metav1.GetOptions{})
				return want("it is gone", apierrors.IsNotFound(err), true)
			})
		})
	}
}

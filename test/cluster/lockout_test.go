package cluster_test

import (
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/test/internal/expect"
)

var denyingEverything = refusing("everything", rule("*", "*", "*/*"), "nothing is allowed")

func TestDenyingEverythingLeavesAWayOut(t *testing.T) {
	f := newFixture(t)
	const (
		role   = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}`
		node   = `{apiVersion: v1, kind: Node, metadata: {name: worker}}`
		lease  = `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: l, namespace: default}}`
		review = `{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: unknown}}`
	)
	healing, ordinary, outside := []string{pod("kube-system"), node, lease}, []string{pod("default"), role}, []string{pod(home), review}
	f.setPolicies("everything", denyingEverything)
	f.start()
	f.becomesClosed()
	for _, document := range append(healing, ordinary...) {
		f.becomesDenied(document, "nothing is allowed")
	}
	for _, document := range outside {
		f.becomesAllowed(document)
	}

	// celgate hangs.
	f.gateway.LeadTo()
	var requests errgroup.Group
	for _, document := range append(healing, outside...) {
		requests.Go(func() error {
			_, err := f.create(document)
			return err
		})
	}
	f.must(requests.Wait())
	for _, entry := range f.entries() {
		if *entry.FailurePolicy == v1.Ignore && *entry.TimeoutSeconds > 2 {
			t.Errorf("%s waits %d s", entry.Name, *entry.TimeoutSeconds)
		}
	}

	// celgate is dead.
	f.gateway.LeadTo(f.celgate.Address)
	f.must(f.celgate.Stop())
	for _, document := range ordinary {
		f.becomesDenied(document, "failed calling webhook")
	}
	for _, document := range append(healing, outside...) {
		f.becomesAllowed(document)
	}

	f.start()
	f.must(f.tool("kubectl", "-n", home, "delete", "configmap", "everything").Run())
	f.becomesAllowed(pod("default"))
}

func TestFirstInstallFailsOpenUntilReached(t *testing.T) {
	f := newFixture(t)
	f.gateway.LeadTo()
	f.setPolicies("pods", refusing("pods", onPods, "reached at last"))
	f.start()
	f.becomesRegistered("pods", true)
	_, err := f.create(pod("default"))
	f.must(errors.Join(err, want("an entry fails closed", f.failsClosed(), false)))
	f.becomesMeasured(f.celgate, "celgate_webhooks_reached 0")
	f.becomesUnwell("every entry fails open")
	f.becomesTold(f.celgate, http.StatusOK, "NotReached")

	f.gateway.LeadTo(f.celgate.Address)
	f.becomesClosed()
	f.becomesDenied(pod("default"), "reached at last")
	f.becomesMeasured(f.celgate, "celgate_webhooks_reached 1")

	// A later outage is not a first install.
	f.must(f.celgate.Stop())
	f.gateway.LeadTo()
	f.setPolicies("pods", refusing("accounts", rule("", "v1", "serviceaccounts"), "no"))
	f.start()
	f.must(want("an entry fails closed", f.isRegistered("serviceaccounts") && f.failsClosed(), true))
}

func TestTheManualsCommandsTurnCelgateOffAndOn(t *testing.T) {
	f := newFixture(t)
	manual, err := os.ReadFile("../../docs/guides/troubleshooting.md")
	f.must(err)
	run := func(verb string) {
		line := regexp.MustCompile(`(?m)^kubectl (` + verb + ` .*celgate.dev/off.*)$`).FindSubmatch(manual)[1]
		if output, err := f.tool("kubectl", strings.Fields(strings.ReplaceAll(string(line), "'", ""))...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	f.setPolicies("everything", denyingEverything)
	f.start()
	f.becomesClosed()
	f.must(f.celgate.Stop())
	f.becomesDenied(pod("default"), "failed calling webhook")

	run("patch")
	f.becomesAllowed(pod("default"))
	// Neither a sync, a restart nor new policies turn it on. Being ready shows that the leader has written for those.
	f.apply(rights)
	f.setPolicies("everything", refusing("pods", onPods, "on again"))
	f.start()
	f.must(want("entries", len(f.entries()), 0))
	f.becomesMeasured(f.celgate, "celgate_webhooks_off 1")

	run("annotate")
	f.becomesDenied(pod("default"), "on again")
	run("patch")
	f.becomesAllowed(pod("default"))
}

func TestConfigurationsAreRestored(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "restored"), mutating("labels", onPods, "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"))
	f.start()
	f.becomesClosed()
	client := f.clients.AdmissionregistrationV1()

	_, err := client.ValidatingWebhookConfigurations().Patch(t.Context(), "celgate", types.MergePatchType, []byte(`{"webhooks": null}`), metav1.PatchOptions{})
	f.must(err)
	f.becomesClosed()
	f.must(client.ValidatingWebhookConfigurations().Delete(t.Context(), "celgate", metav1.DeleteOptions{}))
	f.must(client.MutatingWebhookConfigurations().Delete(t.Context(), "celgate", metav1.DeleteOptions{}))
	f.becomesClosed()
	f.eventually(func() error {
		config, err := client.MutatingWebhookConfigurations().Get(t.Context(), "celgate", metav1.GetOptions{})
		return errors.Join(err, want("mutating entries", len(config.Webhooks) > 0, true))
	})
}

func TestUninstallingLeavesNoConfiguration(t *testing.T) {
	for _, order := range []string{"Pods first", "rights first"} {
		t.Run(order, func(t *testing.T) {
			f := newFixture(t)
			f.startControllers("garbagecollector")
			f.setPolicies("everything", denyingEverything)
			f.start()
			f.becomesClosed()
			if order == "Pods first" {
				f.must(f.celgate.Stop())
				f.becomesDenied(pod("default"), "failed calling webhook")
			}
			rbac := f.clients.RbacV1()
			f.must(expect.Text(rbac.ClusterRoles().Delete(t.Context(), "view", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}), "celgate.dev"))
			f.must(rbac.ClusterRoles().Delete(t.Context(), "celgate", metav1.DeleteOptions{}))
			f.must(rbac.ClusterRoleBindings().Delete(t.Context(), "celgate", metav1.DeleteOptions{}))

			f.becomesAllowed(pod("default"))
			f.eventually(func() error {
				client := f.clients.AdmissionregistrationV1()
				_, validating := client.ValidatingWebhookConfigurations().Get(t.Context(), "celgate", metav1.GetOptions{})
				_, mutating := client.MutatingWebhookConfigurations().Get(t.Context(), "celgate", metav1.GetOptions{})
				return want("both are gone", apierrors.IsNotFound(validating) && apierrors.IsNotFound(mutating), true)
			})
		})
	}
}

func TestObservingNeitherDeniesNorPatches(t *testing.T) {
	both := refusing("pods", onPods, "no") + "\n---\n" + mutating("labels", onPods, "Object{metadata: Object.metadata{labels: {'a': 'b'}}}")
	annotated := strings.ReplaceAll(both, "Policy\nmetadata: {", "Policy\nmetadata: {annotations: {celgate.dev/observe: 'true'}, ")
	for flag, documents := range map[string]string{"--observe=true": both, "--observe=false": annotated} {
		t.Run(flag, func(t *testing.T) {
			f := newFixture(t)
			f.setPolicies("observed", documents)
			f.start(flag)
			f.becomesDenied(policyMap("probe", broken), "the policies have errors")
			f.becomesMeasured(f.celgate, "celgate_webhooks_reached 1")

			admitted, err := f.create(pod("default"))
			f.must(err)
			f.must(want("labels", len(admitted.GetLabels()), 0))
			f.becomesMeasured(f.celgate, `celgate_policy_results_total{phase="validate",policy="pods",result="would_deny"} 1`)
			f.becomesMeasured(f.celgate, `celgate_policy_results_total{phase="mutate",policy="labels",result="would_patch"}`)
			f.must(want("an entry fails closed", f.failsClosed(), false))
		})
	}
}

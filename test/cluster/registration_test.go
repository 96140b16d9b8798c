package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/launch"
)

var onAccounts = rule("", "v1", "serviceaccounts")

// forbid has the cluster refuse the webhook configurations for which an expression is false.
func (f *fixture) forbid(name, expression, refusedRules string) {
	f.apply(clusterRule(name, "admissionregistration.k8s.io", "validatingwebhookconfigurations", expression))
	f.becomesDenied(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: trial}, webhooks: [
  {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1"}, rules: [`+refusedRules+`]}]}`, name)
}

func TestAConfigMapThatCannotBeRegisteredHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	wild := rule("*", "*", "*")
	f.forbid("no-wildcards", "!object.?webhooks.orValue([]).exists(w, w.rules.exists(r, '*' in r.apiGroups))", wild)
	f.setPolicies("changing", onlyInDefault("changing", "the earlier version"))
	f.start()
	f.becomesWell()
	f.becomesDenied(policyMap("changing", refusing("changing", wild, "everything")), "the cluster says no-wildcards")
	f.eventually(func() error { return want("copies", len(f.copies()), 1) })

	f.Log("it gets in while celgate is down")
	f.must(f.celgate.Stop())
	f.setPolicies("changing", refusing("changing", wild, "everything"))
	f.setPolicies("neighbour", refusing("neighbour", onAccounts, "the neighbour"))
	f.start()
	f.becomesDenied(account("default", "a", ""), "the neighbour")
	f.becomesDenied(pod("kube-public"), "the earlier version")
	f.becomesAllowed(pod("default"))
	f.becomesUnwell("rejected  changing\n          policy changing cannot be registered")
	f.becomesAnnounced("changing", "NotRegistered", "the cluster says no-wildcards")
	f.setPolicies("later", refusing("later", rule("", "v1", "secrets"), "a later one"))
	f.becomesDenied(stub("v1", "Secret", "default", "a", ""), "a later one")

	f.Log("the cluster relents")
	f.must(f.clients.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(t.Context(), "no-wildcards", metav1.DeleteOptions{}))
	f.becomesDenied(pod("default"), "everything")
}

func TestAReplicaBecomesReadyOnWhatIsRegistered(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("covered", onlyInDefault("covered", "before"))
	f.setPolicies("moving", onlyInDefault("moving", "the earlier version"))
	f.start()
	f.becomesWell()
	f.eventually(func() error { return want("copies", len(f.copies()), 2) })
	f.must(f.celgate.Stop())

	f.forbid("frozen", "false", onPods)
	f.setPolicies("covered", onlyInDefault("covered", "after"))
	f.setPolicies("moving", refusing("moving", onAccounts, "the new version"))
	f.start()
	f.becomesAllowed(pod("default"))
	f.becomesDenied(pod("kube-public"), "after")
	f.becomesDenied(pod("kube-public"), "the earlier version")
	f.becomesUnwell("the leader cannot write the webhook configurations")
	f.becomesUnwell("live      covered\npending   moving")
	f.becomesTold(f.celgate, http.StatusOK, "the cluster says frozen")
	f.becomesMeasured(f.celgate, `celgate_problems{reason="RegistrationFailing"} 1`)
}

func TestANewVersionIsCoveredFromItsFirstRequest(t *testing.T) {
	f := newFixture(t)
	definition := func(versions ...string) string {
		return strings.ReplaceAll(crd("Growing", "growings", "replicas: {type: integer}", versions...), "served: true,",
			"served: true, subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}},")
	}
	object := func(version, name string) string {
		return stub("example.com/"+version, "Growing", "default", name, "spec: {replicas: 1}")
	}
	f.apply(definition("v1") + "\n---\n" + object("v1", "stored"))
	defer f.delete(definition("v1"))
	f.setPolicies("named", refusing("named", rule("example.com", "v1", "growings/*"), "by name"))
	f.start()
	f.becomesWell()
	f.becomesDenied(object("v1", "a"), "by name")
	generation := f.generation()

	f.apply(definition("v1", "v2"))
	f.eventually(func() error {
		_, err := f.create(object("v2", "a"))
		f.must(want("it was admitted", err == nil, false))
		return expect.Text(err, "by name")
	})
	_, client := f.parse(object("v2", "stored"), controlPlane.Config)
	_, err := client.Patch(t.Context(), "stored", types.MergePatchType, []byte(`{"spec":{"replicas":2}}`), metav1.PatchOptions{}, "scale")
	f.must(errors.Join(expect.Text(err, "by name"), want("the configuration's generation", f.generation(), generation)))
	f.must(f.celgate.Stop())
	f.unregister()
}

func (f *fixture) generation() int64 {
	config, err := f.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(f.Context(), "celgate", metav1.GetOptions{})
	f.must(err)
	return config.Generation
}

func TestAnotherEditorIsUndoneSlowlyAndNamed(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "no"))
	f.start()
	f.becomesWell()
	client, edits, start := f.clients.AdmissionregistrationV1().ValidatingWebhookConfigurations(), 0, time.Now()
	f.eventually(func() error {
		config, err := client.Get(t.Context(), "celgate", metav1.GetOptions{})
		f.must(errors.Join(err, want("AKS is told to keep off", config.Annotations["admissions.enforcer/disabled"], "true")))
		if selector := config.Webhooks[0].NamespaceSelector; selector.MatchLabels == nil {
			selector.MatchLabels = map[string]string{"example.com/managed": "no"}
			if _, err := client.Update(t.Context(), config, metav1.UpdateOptions{FieldManager: "enforcer"}); err == nil {
				edits++
			}
		}
		return want("edits", edits >= 7, true)
	})
	// Four restores come at once. Only a busy machine could make the others take longer.
	f.must(want("the restores were spaced out", time.Since(start) > 3*time.Second, true))
	f.becomesUnwell("something keeps editing them")
	f.becomesWell()
}

func TestASecondInstallationTakesNothingOver(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", onlyInDefault("pods", "the first"))
	f.start()
	f.becomesWell()
	generation := f.generation()
	defer f.keepChecking()()

	f.apply(namespace("second", ""))
	second := f.newReplica()
	f.launch(second, "--kubeconfig", controlPlane.Kubeconfig, "--namespace", "second", "--url", second.URL())
	f.becomesTold(second, http.StatusServiceUnavailable, "belong to the installation in the namespace celgate-system: give this one another --name")
	f.must(want("the configuration's generation", f.generation(), generation))
}

func TestRealCallsCloseTheEntriesWhenTheProbeIsRefused(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "no"))
	f.apply(clusterRule("no-probes", "", "configmaps", "!object.metadata.name.contains('probe')"))
	f.becomesDenied(stub("v1", "ConfigMap", "default", "probe", ""), "no-probes")
	f.start()
	f.becomesUnwell("the cluster says no-probes")
	f.must(want("an entry fails closed", f.failsClosed(), false))

	f.becomesDenied(pod("default"), "denied request")
	f.becomesClosed()
	f.becomesWell()
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "no"))
	f.start("--pod-name=first")
	f.becomesWell()
	// Its own user tells the second replica's writes from those of the first.
	second := f.addReplica("--pod-name=second", "--kubeconfig", controlPlane.Kubeconfig)
	f.gateway.LeadTo(second.Address)
	f.celgate.Signal(launch.Pause)
	f.setPolicies("accounts", refusing("accounts", onAccounts, "under the second leader"))
	f.becomesDenied(account("default", "a", ""), "under the second leader")
	f.must(f.clients.CoreV1().Secrets(home).Delete(t.Context(), "celgate-tls", metav1.DeleteOptions{}))

	writes := func() (count int) {
		for _, line := range f.audited(`"impersonatedUser":{"username":"celgate"`) {
			if !strings.Contains(line, "/leases") && !strings.Contains(line, "dryRun=All") {
				count++
			}
		}
		return count
	}
	before := writes()
	f.celgate.Signal(launch.Resume)
	f.becomesMeasured(f.celgate, "celgate_leader 0")
	f.must(want(fmt.Sprint("writes after ", before), writes(), before))
}

package cluster_test

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAReplicaThatIsCutOffGetsNoMoreRequests(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", refusing("pods", onPods, "no"))
	f.start("--pod-name=first")
	flag, link, server := f.throughLink()
	second := f.addReplica("--pod-name=second", flag)
	f.becomesWell()
	f.becomesTold(second, http.StatusOK, "ok")

	link.LeadTo()
	f.becomesUnwell("second: it has not renewed its Lease")
	f.becomesTold(second, http.StatusServiceUnavailable, "CutOff")
	f.becomesMeasured(second, `celgate_problems{reason="CutOff"} 1`)

	f.setPolicies("accounts", refusing("accounts", onAccounts, "caught up"))
	link.LeadTo(server)
	f.becomesTold(second, http.StatusOK, "ok")
	f.gateway.LeadTo(second.Address)
	f.becomesDenied(account("default", "a", ""), "caught up")
}

func TestLastGoodVersionsThatCannotBeStoredAreReported(t *testing.T) {
	f := newFixture(t)
	f.apply(clusterRule("no-copies", "", "configmaps", "!object.metadata.name.startsWith('last-good')"))
	f.becomesDenied(stub("v1", "ConfigMap", "default", "last-good", ""), "no-copies")
	f.setPolicies("pods", refusing("pods", onPods, "enforced all the same"))
	f.start()
	f.becomesDenied(pod("default"), "enforced all the same")
	f.becomesUnwell("the cluster says no-copies")
	f.becomesTold(f.celgate, http.StatusOK, "LastGoodNotStored")

	f.must(f.clients.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(t.Context(), "no-copies", metav1.DeleteOptions{}))
	f.becomesWell()
	f.must(want("copies", len(f.copies()), 1))
}

func TestAMissingParamIsReported(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("pods", policy("Validating", "pods", onPods, `paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "true"}]`,
		"validationActions: [Deny], paramRef: {name: limits, namespace: celgate-system, parameterNotFoundAction: Deny}"))
	f.start()
	f.becomesUnwell("there are no configmaps named limits in celgate-system")
	f.becomesTold(f.celgate, http.StatusOK, "ParamsLacking")
	f.becomesMeasured(f.celgate, "celgate_policies_without_params 1")
	f.apply(stub("v1", "ConfigMap", home, "limits", ""))
	f.becomesWell()
}

package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestChangedParamsTakeEffect(t *testing.T) {
	f := newFixture(t)
	settings := func(text string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {text: %s}}`, text)
	}
	quoting := quotingParam("v1", "ConfigMap", "params.kind + ' says ' + params.data.text")
	f.grant("celgate", "", "configmaps", "list, watch")
	f.apply(settings("one"))
	f.setPolicies("params", quoting)
	f.start()
	f.becomesDenied(pod("default"), "ConfigMap says one")
	f.apply(settings("two"))
	f.becomesDenied(pod("default"), "ConfigMap says two")

	// A kind that is dropped and used again is not stale.
	f.setPolicies("params")
	f.becomesAllowed(pod("default"))
	f.apply(settings("three"))
	f.setPolicies("params", quoting)
	f.becomesDenied(pod("default"), "ConfigMap says three")

	f.delete(settings("three"))
	f.becomesAllowed(pod("default"))
}

func TestMissingParamKindHoldsUpNothingAndHeals(t *testing.T) {
	f := newFixture(t)
	const missing = "failed to configure policy: failed to find resource referenced by paramKind: 'example.com/v1, Kind=Limit'"
	definition := crd("Limit", "limits", "text: {type: string}", "v1")
	f.setPolicies("params", quotingParam("example.com/v1", "Limit", "string(params.spec.text)"))
	f.start()
	f.becomesDenied(pod("default"), missing)

	f.apply(definition)
	f.apply(`{apiVersion: example.com/v1, kind: Limit, metadata: {name: settings, namespace: default}, spec: {text: healed}}`)
	f.becomesDenied(pod("default"), "not yet synced to use for admission")
	f.becomesUnwell("celgate needs a Role in default")

	// Nor does a forbidden kind hold up readiness.
	f.must(f.celgate.Stop())
	f.start()
	f.grant("celgate", "example.com", "limits", "list, watch")
	f.becomesDenied(pod("default"), "denied request: healed")

	f.delete(definition)
	f.becomesDenied(pod("default"), missing)
}

func TestParamsNeedRightsOnlyWhereBindingsPoint(t *testing.T) {
	f := newFixture(t)
	f.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: params, namespace: kube-public}
rules: [{apiGroups: [""], resources: [secrets], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: params, namespace: kube-public}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: params}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: celgate}]`)
	f.apply(strings.Replace(account("kube-public", "settings", "one"), "ServiceAccount", "Secret", 1))
	f.setPolicies("allowed",
		quotingSecret("named", "namespace: kube-public, name: settings"),
		quotingSecret("selected", "namespace: kube-public, selector: {matchLabels: {says: one}}"))
	f.start()
	f.becomesDenied(pod("default"), "named says one")
	f.becomesDenied(pod("default"), "selected says one")

	// An object that leaves one watch stays for the other.
	f.apply(strings.Replace(account("kube-public", "settings", "two"), "ServiceAccount", "Secret", 1))
	f.becomesDenied(pod("default"), "named says two")
	f.eventually(func() error {
		_, err := f.create(pod("default"))
		return want("denials", strings.Count(fmt.Sprint(err), " says "), 1)
	})

	// A scope that may not be read is reported with its rule, and fails only the policy that reads it.
	const needed = `a Role in default with the rule {apiGroups: [""], resources: [secrets], resourceNames: ["settings"], verbs: [list, watch]}`
	forbidden := policyMap("forbidden", quotingSecret("elsewhere", "namespace: default, name: settings"))
	f.becomesWarned(forbidden, needed)
	f.apply(forbidden)
	f.becomesDenied(pod("default"), "not yet synced to use for admission")
	f.becomesDenied(pod("default"), "named says two")
	f.becomesAnnounced("forbidden", "ParamsUnavailable", needed)
	f.becomesMeasured(f.celgate, "celgate_policies_without_params 1")
}

func TestHangingParamsHoldBackOnlyTheirConfigMap(t *testing.T) {
	f := newFixture(t)
	silent := f.newRelay()
	definition := crd("Stuck", "stucks", "", "v1", "v2")
	f.apply(definition)
	f.apply(`{apiVersion: example.com/v1, kind: Stuck, metadata: {name: settings, namespace: default}}`)
	f.apply(definition + fmt.Sprintf(`
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q}}}`, silent.URL()))
	defer f.apply(definition)
	f.grant("celgate", "example.com", "stucks", "list, watch")
	f.setPolicies("slow", refusing("earlier", onPods, "the earlier version"))
	f.start()

	f.setPolicies("slow", quotingParam("example.com/v2", "Stuck", "'never'"))
	f.setPolicies("quick", refusing("quick", onPods, "the neighbour"))
	f.becomesDenied(pod("default"), "the neighbour")
	_, err := f.create(pod("default"))
	f.must(expect.Text(err, "the earlier version"))
	f.becomesMeasured(f.celgate, `celgate_configmaps{state="pending"} 1`)
}

// tenants is a policy that quotes a Secret's label, bound to each namespace with a param of its own.
func tenants(namespaces ...string) (documents []string) {
	for _, name := range namespaces {
		both := policy("Validating", "tenants", onPods,
			`paramKind: {apiVersion: v1, kind: Secret}, validations: [{expression: "false", messageExpression: "'it says ' + params.metadata.labels.says"}]`,
			fmt.Sprintf("validationActions: [Deny], paramRef: {name: settings, namespace: %s, parameterNotFoundAction: Allow}, "+
				"matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}", name))
		policy, binding, _ := strings.Cut(both, "\n---\n")
		if documents == nil {
			documents = []string{policy}
		}
		documents = append(documents, strings.Replace(binding, "{name: tenants}", "{name: "+name+"}", 1))
	}
	return documents
}

func settingsSaying(namespace, says string) string {
	return strings.Replace(account(namespace, "settings", says), "ServiceAccount", "Secret", 1)
}

func TestLosingOneTenantsParamsFailsOnlyItsBinding(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"kept", "lost"} {
		f.apply(namespace(name, "") + "\n---\n" + role(name, "params", "secrets", "list, watch") + "\n---\n" + settingsSaying(name, name))
	}
	// Another policy watches the same objects in all namespaces.
	f.grant("celgate", "", "secrets", "list, watch")
	f.setPolicies("tenants", tenants("kept", "lost")...)
	f.setPolicies("wide", strings.ReplaceAll(quotingSecret("wide", "name: settings"), `"pods"`, `"services"`))
	flag, link, server := f.throughLink()
	f.start("--pod-name=first", flag)
	f.becomesWell()
	f.becomesDenied(pod("lost"), "it says lost")

	f.Log("a new replica lacks what the first still has")
	f.grant("celgate", "", "secrets", "get")
	f.must(f.clients.RbacV1().Roles("lost").Delete(t.Context(), "params", metav1.DeleteOptions{}))
	second := f.newReplica()
	f.launch(second, "--pod-name=second")
	f.becomesTold(second, http.StatusServiceUnavailable, "first has params that this replica lacks")

	f.Log("the first loses them too, once its watches are opened again")
	link.LeadTo(server)
	f.delete(settingsSaying("kept", ""))
	f.becomesAllowed(pod("kept"))
	f.becomesDenied(pod("lost"), "binding 'lost' denied request: failed to configure binding")
	f.apply(settingsSaying("kept", "again"))
	f.becomesDenied(pod("kept"), "it says again")
	f.becomesAllowed(pod("default"))
	f.must(second.Await(t.Context(), "/readyz"))
}

func TestManyTenantsShareOneWatch(t *testing.T) {
	f := newFixture(t)
	f.grant("celgate", "", "secrets", "list, watch")
	defer f.grant("celgate", "", "secrets", "get")
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("tenant-", i))
		f.apply(namespace(names[i], "") + "\n---\n" + settingsSaying(names[i], names[i]))
	}
	f.setPolicies("tenants", tenants(names[:19]...)...)
	f.start()
	f.becomesDenied(pod("tenant-7"), "it says tenant-7")
	f.apply(settingsSaying("tenant-7", "changed"))
	f.becomesDenied(pod("tenant-7"), "it says changed")
	f.setPolicies("tenants", tenants(names...)...)
	f.becomesDenied(pod("tenant-19"), "it says tenant-19")
}

package cluster_test

import (
	"crypto/rand"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/test/internal/expect"
)

func TestApplyIsRefusedOrWarned(t *testing.T) {
	f := newFixture(t)
	f.start()
	f.becomesDenied(policyMap("new", broken), "spec.validations[0].expression")
	f.becomesWarned(policyMap("new", validating("idle", onPods, `variables: [{name: unused, expression: "1"}], validations: [{expression: "has(object.spec.hostNetwork)"}]`)),
		"celgate-system/new/policies.yaml:")

	f.setPolicies("stored", refusing("pods", onPods, "no"))
	object, client := f.parse(policyMap("stored", broken), controlPlane.Config)
	_, err := client.Update(t.Context(), object, metav1.UpdateOptions{})
	f.must(expect.Text(err, "spec.validations[0].expression"))
}

func TestLastGoodVersionOutlivesEveryReplica(t *testing.T) {
	f := newFixture(t)
	// The version fills its ConfigMap, and does not compress.
	good := refusing("pods", onPods, "the last good version") + "\n# "
	for len(good) < corev1.MaxSecretSize-len(rand.Text()) {
		good += strings.Repeat(rand.Text(), min(1000, (corev1.MaxSecretSize-len(good))/len(rand.Text())))
	}
	f.setPolicies("one", good)
	f.start()
	f.eventually(func() error { return want("copies", len(f.copies()), 1) })
	f.must(f.celgate.Stop())

	f.setPolicies("one", broken)
	f.setPolicies("two", refusing("second", onPods, "the neighbour"))
	fresh := f.addReplica()
	f.gateway.LeadTo(fresh.Address)
	f.becomesDenied(pod("default"), "the last good version")
	f.becomesDenied(pod("default"), "the neighbour")
	f.becomesAnnounced("one", "Rejected", "spec.validations[0].expression")
	f.becomesMeasured(fresh, `celgate_configmaps{state="rejected"} 1`)

	output, err := f.tool(celcheck, "status", "--wait").Output()
	f.must(expect.Text(err, "exit status 1"))
	f.must(wantText(string(output), "rejected  one\n"))
	f.must(wantText(string(output), "spec.validations[0].expression"))

	f.setPolicies("one", refusing("pods", onPods, "repaired"))
	f.becomesDenied(pod("default"), "repaired")
	f.becomesMeasured(fresh, `celgate_configmaps{state="rejected"} 0`)
}

func TestReplicaStaysUnreadyRatherThanDropPolicies(t *testing.T) {
	for title, asALaterVersionWould := range map[string]func(*corev1.ConfigMap){
		"a later format":          func(stored *corev1.ConfigMap) { stored.Annotations["celgate.dev/format"] = "2" },
		"a policy it cannot load": func(stored *corev1.ConfigMap) { stored.Data["policies.yaml"] = broken },
	} {
		t.Run(title, func(t *testing.T) {
			f := newFixture(t)
			f.setPolicies("one", refusing("pods", onPods, "version 1"))
			f.start()
			f.eventually(func() error { return want("copies", len(f.copies()), 1) })
			f.must(f.celgate.Stop())
			stored := &f.copies()[0]
			asALaterVersionWould(stored)
			stored, err := f.clients.CoreV1().ConfigMaps(home).Update(t.Context(), stored, metav1.UpdateOptions{})
			f.must(err)
			f.setPolicies("one", broken)

			f.launch(f.celgate)
			f.becomesMeasured(f.celgate, `celgate_configmaps{state="rejected"} 1`)
			f.must(want("ready", f.celgate.Probe("/readyz"), false))
			f.must(want("a rule for pods", f.isRegistered("pods"), true))

			f.setPolicies("one", refusing("pods", onPods, "version 2"))
			f.becomesDenied(pod("default"), "version 2")
			// Once a later ConfigMap has its copy, the leader has been past this one.
			f.setPolicies("two")
			f.eventually(func() error { return want("copies", len(f.copies()), 2) })
			now, err := f.clients.CoreV1().ConfigMaps(home).Get(t.Context(), stored.Name, metav1.GetOptions{})
			f.must(err)
			f.must(want("the copy is untouched", now.ResourceVersion == stored.ResourceVersion, title == "a later format"))
		})
	}
}

func TestPolicyMovesBetweenConfigMapsWithoutAGap(t *testing.T) {
	f := newFixture(t)
	f.setPolicies("before", onlyInDefault("moving", "from the older"))
	f.start()
	f.becomesDenied(pod("kube-public"), "from the older")
	defer f.keepChecking()()

	later := policyMap("later", onlyInDefault("moving", "from the newer"))
	f.becomesWarned(later, "ValidatingAdmissionPolicy moving is in the ConfigMaps before and later; the one in before, the older, rules")
	f.apply(later)
	f.becomesAnnounced("later", "NameTaken", "moving")
	_, err := f.create(pod("kube-public"))
	f.must(expect.Text(err, "from the older"))

	f.delete(policyMap("before"))
	f.becomesDenied(pod("kube-public"), "from the newer")
}

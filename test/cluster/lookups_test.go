package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies/library"
	"github.com/celgate/celgate/test/internal/expect"
)

func extended(documents string) string {
	return strings.Replace(documents, "metadata: {", `metadata: {annotations: {celgate.dev/extended-cel: "true"}, `, 1)
}

// quoting denies Pods with the value of an expression.
func quoting(name, message string) string {
	return extended(validating(name, onPods, fmt.Sprintf("validations: [{expression: 'false', messageExpression: %q}]", message)))
}

func ingress(name, host string) string {
	return fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, namespace: default}, spec: {rules: [{host: %s.example.com}]}}", name, host)
}

func TestTheSecondOfTwoIngressesIsDenied(t *testing.T) {
	f := newFixture(t)
	store := func(document string) error {
		object, client := f.parse(document, controlPlane.Config)
		_, err := client.Create(t.Context(), object, metav1.CreateOptions{})
		return err
	}
	defer func() {
		f.must(f.clients.NetworkingV1().Ingresses("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}()
	f.grant("celgate", "networking.k8s.io", "ingresses", "list, watch")
	f.apply(ingress("first", "first"))
	f.setPolicies("unique", expect.Must(library.Render(expect.Must(library.Select("unique-ingress-hosts")), library.Site{})).Policies)
	flag, link, _ := f.throughLink()
	f.start(flag)
	f.becomesDenied(ingress("second", "first"), "belongs to Ingress first")

	for i := range 30 {
		host := fmt.Sprint("pair-", i)
		f.must(store(ingress(host+"-a", host)))
		f.must(expect.Text(store(ingress(host+"-b", host)), "belongs to Ingress "+host+"-a"))
	}

	var stored atomic.Int32
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if store(ingress(fmt.Sprint("rival-", i), "contested")) == nil {
				stored.Add(1)
			}
		})
	}
	writers.Wait()
	f.must(want("rivals stored", stored.Load(), 1))

	// This write is admitted and then fails, so its host stays free.
	f.must(expect.Text(store(ingress("first", "free")), "already exists"))
	f.must(store(ingress("third", "free")))

	// No request waits for kube-apiserver.
	link.LeadTo()
	_, err := f.create(ingress("second", "first"))
	f.must(expect.Text(err, "belongs to Ingress first"))
}

func TestLookupsFollowRightsFieldsAndDefinitions(t *testing.T) {
	f := newFixture(t)
	const get = "resource.Get('v1', 'podtemplates', 'kube-public', 'settings')"
	const needed = `a Role in kube-public with the rule {apiGroups: [""], resources: [podtemplates], resourceNames: ["settings"], verbs: [list, watch]}`
	settings := func(says string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PodTemplate, metadata: {name: settings, namespace: kube-public, labels: {says: %s}},
  template: {spec: {containers: [{name: a, image: a}]}}}`, says)
	}
	f.apply(settings("one"))
	f.start()
	naming := policyMap("looking", quoting("naming", "'it is ' + "+get+".metadata.name"))
	f.becomesWarned(naming, needed)
	f.apply(naming)
	f.becomesDenied(pod("default"), "failed to configure policy: cannot look up podtemplates")
	f.becomesUnwell(needed)

	// The roles that celcheck prints are enough.
	file := filepath.Join(t.TempDir(), "policy.yaml")
	f.must(os.WriteFile(file, []byte(naming), 0o600))
	roles := string(expect.Must(f.tool(celcheck, "rbac", file).Output()))
	roles, _, _ = strings.Cut(strings.TrimPrefix(roles, "---\n"), "subjects:")
	f.apply(roles + "subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: celgate}]")
	f.becomesDenied(pod("default"), "it is settings")

	// A policy that reads a further field never sees an object without it.
	f.setPolicies("further", quoting("saying", "'it says ' + "+get+".metadata.labels.?says.orValue('nothing')"))
	f.eventually(func() error {
		_, err := f.create(pod("default"))
		if expect.Text(err, "it says nothing") == nil {
			t.Fatal(err)
		}
		return expect.Text(err, "it is settings", "it says one")
	})
	f.apply(settings("two"))
	f.becomesDenied(pod("default"), "it says two")

	f.setPolicies("further", quoting("counting", "'there are ' + string(size(resource.List('example.com/v1', 'marks', '').items))"))
	f.becomesDenied(pod("default"), "the cluster does not serve marks of example.com/v1")
	definition := crd("Mark", "marks", "", "v1")
	f.grant("celgate", "example.com", "marks", "list, watch")
	f.apply(definition)
	defer f.delete(definition)
	f.apply(`{apiVersion: example.com/v1, kind: Mark, metadata: {name: a, namespace: default}}`)
	f.becomesDenied(pod("default"), "there are 1")

	evaluation := f.tool(celcheck, "eval", "--cluster", "--explain", "-")
	evaluation.Stdin = strings.NewReader(pod("default"))
	output, _ := evaluation.CombinedOutput() // It exits 1 for a denial.
	f.must(wantText(string(output), `resource.List("example.com/v1","marks","") found default/a`))
}

func TestAGeneratorFollowsWhatItLooksUp(t *testing.T) {
	f := generatingFixture(t)
	f.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: census, labels: {census: "true"}}}`)
	f.setPolicies("census", extended(generator("census",
		`configMap: {name: accounts, dataExpression: "{'names': resource.List('v1', 'serviceaccounts', object.metadata.name).items.map(a, a.metadata.name).join(' ')}"}`)))
	f.start()
	for _, step := range [][2]string{{"b", "b"}, {"a", "a b"}} {
		f.apply(account("census", step[0], "nothing"))
		f.eventually(func() error {
			made, err := f.clients.CoreV1().ConfigMaps("census").Get(t.Context(), "accounts", metav1.GetOptions{})
			return errors.Join(err, want("names", made.Data["names"], step[1]))
		})
	}
}

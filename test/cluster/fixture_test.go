package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/test/launch"
)

const home = "celgate-system"

// rights are all that celgate needs before params, as docs/webhook.md lists them.
const rights = `
{apiVersion: v1, kind: Namespace, metadata: {name: celgate-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: celgate, namespace: celgate-system}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
- {apiGroups: [""], resources: [secrets], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: celgate, namespace: celgate-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: celgate}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: celgate}]`

// fixture is a celgate that runs with no more than those rights.
type fixture struct {
	*testing.T
	celgate    *launch.Celgate
	kubeconfig string
	clients    *kubernetes.Clientset
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), clients: kubernetes.NewForConfigOrDie(controlPlane.Config)}
	var err error
	f.celgate, err = launch.New(binary, t.Output())
	f.must(err)
	config, err := clientcmd.LoadFromFile(controlPlane.Kubeconfig)
	f.must(err)
	config.AuthInfos["admin"].Impersonate = "celgate"
	f.must(clientcmd.WriteToFile(*config, f.kubeconfig))

	f.apply(rights)
	f.grant("celgate", "", "namespaces", "get, list, watch")
	f.grant("celgate", "apiextensions.k8s.io", "customresourcedefinitions", "get, list, watch")
	f.grant("celgate", "authorization.k8s.io", "subjectaccessreviews", "create")
	f.grant("celgate", "admissionregistration.k8s.io", "validatingwebhookconfigurations", "get, create, update")
	f.grant("celgate", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", "get, create, update")
	t.Cleanup(f.unregister)
	return f
}

func (f *fixture) launch() {
	f.must(f.celgate.Start("--kubeconfig", f.kubeconfig, "--url", f.celgate.URL()))
	f.Cleanup(func() { f.must(f.celgate.Stop()) })
}

func (f *fixture) start() {
	f.launch()
	f.must(f.celgate.Await(f.Context(), "/readyz"))
}

// unregister leaves the control plane with no policy and no webhook.
func (f *fixture) unregister() {
	ctx, registration := context.Background(), f.clients.AdmissionregistrationV1()
	f.must(f.clients.CoreV1().ConfigMaps(home).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	f.must(registration.ValidatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	f.must(registration.MutatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
}

// grant sets a user's verbs on a resource, and waits for RBAC to agree.
func (f *fixture) grant(user, group, resource, verbs string) {
	f.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s-%[3]s}
rules: [{apiGroups: [%[2]q], resources: [%[3]s], verbs: [%[4]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s-%[3]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s-%[3]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]`, user, group, resource, verbs))
	for _, verb := range []string{"get", "list", "create"} {
		f.eventually(func() error {
			review, err := f.create(fmt.Sprintf(`{apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview,
  spec: {user: %s, resourceAttributes: {group: %q, resource: %s, verb: %s}}}`, user, group, resource, verb))
			if err == nil && field(review, "status", "allowed") != strings.Contains(verbs, verb) {
				return fmt.Errorf("RBAC has not caught up on %s %s", verb, resource)
			}
			return err
		})
	}
}

// setPolicies writes a labelled ConfigMap.
func (f *fixture) setPolicies(name string, documents ...string) {
	text, err := json.Marshal(strings.Join(documents, "\n---\n"))
	f.must(err)
	f.apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {policies.yaml: %s},
  metadata: {name: %s, namespace: %s, labels: {celgate.dev/policy: "true"}}}`, text, name, home))
}

// apply stores documents. It tries again while a new kind or an old webhook is settling.
func (f *fixture) apply(documents string) {
	f.Helper()
	for document := range strings.SplitSeq(documents, "\n---\n") {
		object, client := f.parse(document, controlPlane.Config)
		f.eventually(func() error {
			_, err := client.Apply(f.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "test", Force: true})
			return err
		})
	}
}

func (f *fixture) delete(document string) {
	object, client := f.parse(document, controlPlane.Config)
	f.must(client.Delete(f.Context(), object.GetName(), metav1.DeleteOptions{}))
}

// create is a dry run, which passes through admission and stores nothing.
func (f *fixture) create(document string) (*unstructured.Unstructured, error) {
	return f.createAs("", document)
}

func (f *fixture) createAs(user, document string) (*unstructured.Unstructured, error) {
	config := rest.CopyConfig(controlPlane.Config)
	config.Impersonate.UserName = user
	object, client := f.parse(document, config)
	return client.Create(f.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

func (f *fixture) parse(document string, config *rest.Config) (*unstructured.Unstructured, dynamic.ResourceInterface) {
	object := &unstructured.Unstructured{}
	f.must(yaml.Unmarshal([]byte(document), object))
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return object, dynamic.NewForConfigOrDie(config).Resource(resource).Namespace(object.GetNamespace())
}

// becomesDenied waits for a denial that has the text.
func (f *fixture) becomesDenied(document, text string) {
	f.Helper()
	f.eventually(func() error {
		_, err := f.create(document)
		return wantError(err, text)
	})
}

func (f *fixture) becomesAllowed(document string) {
	f.Helper()
	f.eventually(func() error {
		_, err := f.create(document)
		return err
	})
}

// becomesPatched waits until the admitted object has a value at a path.
func (f *fixture) becomesPatched(document string, want any, path ...string) {
	f.Helper()
	f.eventually(func() error {
		object, err := f.create(document)
		if err == nil && field(object, path...) != want {
			return fmt.Errorf("%v is %v, want %v", path, field(object, path...), want)
		}
		return err
	})
}

func (f *fixture) eventually(check func() error) {
	f.Helper()
	err := check()
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); err = check() {
		time.Sleep(25 * time.Millisecond)
	}
	f.must(err)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func wantError(err error, text string) error {
	if got := fmt.Sprint(err); !strings.Contains(got, text) {
		return fmt.Errorf("got error %s, want %q", got, text)
	}
	return nil
}

func field(object *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return value
}

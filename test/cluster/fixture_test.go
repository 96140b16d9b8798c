package cluster_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/celgate/celgate/test/internal/expect"
	"github.com/celgate/celgate/test/internal/lab"
	"github.com/celgate/celgate/test/internal/launch"
)

const home = "celgate-system"

// rights are all that celgate needs before params, as docs/reference/celgate.md lists them.
const rights = `
{apiVersion: v1, kind: Namespace, metadata: {name: celgate-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: celgate, namespace: celgate-system}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, update, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [celgate-tls], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: celgate, namespace: celgate-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: celgate}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: celgate}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: celgate}
rules:
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: ["", scheduling.k8s.io, node.k8s.io], resources: [limitranges, serviceaccounts, priorityclasses, runtimeclasses], verbs: [list, watch]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [celgate], verbs: [get, patch, delete]}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [create]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [celgate]
  verbs: [get, list, watch, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: celgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: celgate}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: celgate}]`

// fixture is an installation that runs with no more than those rights. kube-apiserver calls it through the gateway.
type fixture struct {
	*testing.T
	celgate    *launch.Celgate // It is the first replica.
	gateway    *lab.Relay
	kubeconfig string
	clients    *kubernetes.Clientset
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), clients: kubernetes.NewForConfigOrDie(controlPlane.Config)}
	f.celgate = f.newReplica()
	f.gateway = f.newRelay(f.celgate.Address)
	config, err := clientcmd.LoadFromFile(controlPlane.Kubeconfig)
	f.must(err)
	config.AuthInfos["admin"].Impersonate = "celgate"
	f.must(clientcmd.WriteToFile(*config, f.kubeconfig))

	f.apply(rights)
	f.grant("celgate", "", "namespaces", "get, list, watch")
	t.Cleanup(f.unregister)
	return f
}

func (f *fixture) newRelay(targets ...string) *lab.Relay {
	relay, err := lab.NewRelay(targets...)
	f.must(err)
	f.Cleanup(relay.Close)
	return relay
}

func (f *fixture) newReplica() *launch.Celgate {
	replica, err := launch.New(binary, f.Output())
	f.must(err)
	return replica
}

func (f *fixture) launch(replica *launch.Celgate, flags ...string) {
	f.must(replica.Start(append([]string{"--kubeconfig", f.kubeconfig, "--url", f.gateway.URL()}, flags...)...))
	f.Cleanup(func() {
		replica.Signal(launch.Resume)
		if err := replica.Stop(); err != nil && err.Error() != "signal: killed" {
			f.Error(err)
		}
	})
}

// start runs the first replica until it is ready.
func (f *fixture) start(flags ...string) {
	f.launch(f.celgate, flags...)
	f.must(f.celgate.Await(f.Context(), "/readyz"))
}

// addReplica runs another replica until it is ready. The gateway does not lead to it yet.
func (f *fixture) addReplica(flags ...string) *launch.Celgate {
	replica := f.newReplica()
	f.launch(replica, flags...)
	f.must(replica.Await(f.Context(), "/readyz"))
	return replica
}

// unregister leaves the control plane with no policy, no webhook and nothing that celgate wrote.
func (f *fixture) unregister() {
	type collection interface {
		DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
	}
	core, registration := f.clients.CoreV1(), f.clients.AdmissionregistrationV1()
	for _, c := range []collection{
		registration.ValidatingWebhookConfigurations(), registration.MutatingWebhookConfigurations(),
		registration.ValidatingAdmissionPolicyBindings(), registration.ValidatingAdmissionPolicies(),
		core.ConfigMaps(home), core.Secrets(home), core.Events(home), f.clients.CoordinationV1().Leases(home),
	} {
		f.must(c.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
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
	f.Helper()
	f.apply(policyMap(name, documents...))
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
	if strings.HasPrefix(user, "system:") {
		config.Impersonate.Groups = []string{"system:masters"}
	}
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
		return expect.Text(err, text)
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
	f.must(expect.Eventually(f.Context(), check))
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func field(object *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return value
}

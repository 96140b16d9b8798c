package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func stub(apiVersion, kind, namespace, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}", apiVersion, kind, namespace, name, rest)
}

// becomesStored waits until the object that a document names has a value at a path.
func (f *fixture) becomesStored(document string, wanted any, path ...string) {
	f.Helper()
	object, client := f.parse(document, controlPlane.Config)
	f.eventually(func() error {
		stored, err := client.Get(f.Context(), object.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		return want(document, field(stored, path...), wanted)
	})
}

func (f *fixture) isAbsent(document string) {
	f.Helper()
	object, client := f.parse(document, controlPlane.Config)
	_, err := client.Get(f.Context(), object.GetName(), metav1.GetOptions{})
	f.must(want("absent: "+document, apierrors.IsNotFound(err), true))
}

func (f *fixture) becomesReported(trigger, reason, text string) {
	f.Helper()
	f.eventually(func() error {
		events, err := f.clients.CoreV1().Events("").List(f.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + trigger + ",reason=" + reason})
		return errors.Join(err, wantText(events.String(), text))
	})
}

func (f *fixture) allowGenerating(resources map[string]string) {
	resources["events"] = ""
	for resource, group := range resources {
		f.grant("celgate", group, resource, "get, list, watch, create, update, patch, delete")
		f.Cleanup(func() {
			f.must(f.clients.RbacV1().ClusterRoleBindings().Delete(context.Background(), "celgate-"+resource, metav1.DeleteOptions{}))
		})
	}
}

func TestGenerators(t *testing.T) {
	f := newFixture(t)
	f.allowGenerating(map[string]string{"configmaps": "", "secrets": "", "networkpolicies": "networking.k8s.io"})
	team := func(namespace string) string { return stub("v1", "ConfigMap", namespace, "team", "data: {team: mine}") }
	registry := func(namespace, token string) string {
		return stub("v1", "Secret", namespace, "registry", "data: {token: "+token+"}")
	}
	isolation := func(namespace string) string {
		return stub("networking.k8s.io/v1", "NetworkPolicy", namespace, "deny-ingress", "")
	}
	becomesComplete := func(namespace, label, token string) {
		f.Helper()
		f.becomesStored(team(namespace), label, "data", "team")
		f.becomesStored(registry(namespace, ""), token, "data", "token")
		f.becomesStored(isolation(namespace), "true", "metadata", "labels", "celgate.dev/generated")
	}
	f.apply(namespace("early", "team: red") + "\n---\n" + namespace("taken", "team: red") + "\n---\n" + team("taken") + "\n---\n" + registry(home, "b25l"))
	f.setPolicies("generators", f.example("guides/generators.md", "yaml"))
	f.start()

	f.Log("triggers that exist and that arrive")
	becomesComplete("early", "red", "b25l")
	f.becomesAllowed(namespace("dry", "team: red"))
	f.apply(namespace("late", "team: blue"))
	becomesComplete("late", "blue", "b25l")
	f.isAbsent(team("dry"))
	f.isAbsent(team("default"))
	made, err := f.clients.CoreV1().ConfigMaps("late").Get(f.Context(), "team", metav1.GetOptions{})
	f.must(errors.Join(err, want("the owner", made.OwnerReferences[0].Kind+" "+made.OwnerReferences[0].Name, "Namespace late")))

	f.Log("changes, made in place")
	f.apply(namespace("late", "team: green") + "\n---\n" + registry(home, "dHdv"))
	becomesComplete("late", "green", "dHdv")
	f.apply(team("late"))
	becomesComplete("late", "green", "dHdv")
	f.becomesStored(team("late"), string(made.UID), "metadata", "uid")
	f.delete(isolation("late"))
	becomesComplete("late", "green", "dHdv")

	f.Log("someone else's object")
	f.becomesReported("taken", "GenerationConflict", "ConfigMap taken/team was left alone")
	becomesComplete("taken", "mine", "dHdv")

	audit, _ := exec.Command(celcheck, "audit", "--kubeconfig", controlPlane.Kubeconfig).Output() // Findings make it exit 1.
	f.must(wantText("\n"+string(audit), "\nNamespace taken: not generated: team: ConfigMap taken/team exists, and celgate did not make it for this trigger\n\n"))

	f.Log("an outage, after which only what is missing is written")
	becomesComplete("early", "red", "dHdv")
	writes := func() int { return len(f.audited(`"impersonatedUser":{"username":"celgate"`, `"namespace":"early"`)) }
	f.must(f.celgate.Stop())
	f.apply(namespace("meanwhile", "team: red"))
	audit, _ = exec.Command(celcheck, "audit", "--kubeconfig", controlPlane.Kubeconfig).Output()
	f.must(wantText(string(audit), "Namespace meanwhile: not generated: team: Secret meanwhile/registry does not exist"))
	f.start()
	becomesComplete("meanwhile", "red", "dHdv")
	f.must(want("writes of three objects and one change", writes(), 4))

	f.Log("celgate's own key, in place of the first policy")
	f.setPolicies("generators", `
apiVersion: celgate.dev/v1alpha1
kind: GeneratingPolicy
metadata: {name: keys}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces], resourceNames: [early]}]}
  generate: [{secret: {name: key, copyFrom: celgate-tls}}]`)
	f.becomesReported("early", "GenerationFailed", "never copied")
	f.isAbsent(stub("v1", "Secret", "early", "key", ""))
	becomesComplete("early", "red", "dHdv")
}

func TestGeneratedObjectsTriggerNothing(t *testing.T) {
	f := newFixture(t)
	f.allowGenerating(map[string]string{"configmaps": ""})
	configMap := func(name string) string { return stub("v1", "ConfigMap", "echo", name, "") }
	f.apply(namespace("echo", "") + "\n---\n" + configMap("first"))
	f.setPolicies("generators", `
apiVersion: celgate.dev/v1alpha1
kind: GeneratingPolicy
metadata: {name: echo}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  matchConditions: [{name: here, expression: "request.namespace == 'echo'"}]
  generate: [{configMap: {nameExpression: "object.metadata.name + '-again'", dataExpression: "{'of': object.metadata.name}"}}]`)
	f.start()
	f.becomesStored(configMap("first-again"), "first", "data", "of")
	f.apply(configMap("second"))
	f.becomesStored(configMap("second-again"), "second", "data", "of")
	f.isAbsent(configMap("first-again-again"))
}

// The server defaults these objects, which must not be taken for a change.
func TestGeneratedObjectsSettle(t *testing.T) {
	f := newFixture(t)
	f.allowGenerating(map[string]string{"limitranges": "", "resourcequotas": "", "networkpolicies": "networking.k8s.io", "rolebindings": "rbac.authorization.k8s.io"})
	f.grant("celgate", "rbac.authorization.k8s.io", "clusterroles", "bind")
	f.apply(namespace("settled", ""))
	f.setPolicies("generators", `
apiVersion: celgate.dev/v1alpha1
kind: GeneratingPolicy
metadata: {name: tenant}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces], resourceNames: [settled]}]}
  generate:
  - object: {expression: "{'apiVersion': 'v1', 'kind': 'LimitRange', 'metadata': {'name': 'a'}, 'spec': {'limits': [{'type': 'Container', 'max': {'cpu': '2000m', 'memory': 1000}}]}}"}
  - object: {expression: "Object{apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: {'name': 'a'}, spec: {'egress': [{'ports': [{'port': 53}]}]}}"}
  - object: {expression: "Object{apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', metadata: {'name': 'a'},
      roleRef: {'kind': 'ClusterRole', 'name': 'view'}, subjects: [{'kind': 'Group', 'name': object.metadata.name}]}"}
  - object: {expression: "Object{apiVersion: 'v1', kind: 'ResourceQuota', metadata: {'name': 'a'}, spec: {'hard': {'memory': '1024Mi'}}}"}`)
	f.start()
	quota := stub("v1", "ResourceQuota", "settled", "a", "")
	f.becomesStored(quota, "1Gi", "spec", "hard", "memory")
	f.becomesStored(stub("rbac.authorization.k8s.io/v1", "RoleBinding", "settled", "a", ""), "view", "roleRef", "name")
	writes := func() int { return len(f.audited(`"impersonatedUser":{"username":"celgate"`, `"namespace":"settled"`)) }
	f.eventually(func() error { return want("writes", writes(), 4) })

	f.delete(quota) // Restoring it compares the entries before it again.
	f.becomesStored(quota, "1Gi", "spec", "hard", "memory")
	f.eventually(func() error { return want("writes", writes(), 5) })
}

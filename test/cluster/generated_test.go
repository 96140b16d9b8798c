package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	denyAll = `object: {expression: "Object{apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: {'name': 'deny'}, spec: {'podSelector': {}}}"}`
	viewers = `object: {expression: "Object{apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', metadata: {'name': 'team:view'},
    roleRef: {'kind': 'ClusterRole', 'name': 'view'}, subjects: [{'kind': 'Group', 'name': 'team'}]}"}`
)

// generator makes some entries for the namespaces with a label.
func generator(label string, entries ...string) string {
	text := fmt.Sprintf(`
apiVersion: celgate.dev/v1alpha1
kind: GeneratingPolicy
metadata: {name: %s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}]
    objectSelector: {matchExpressions: [{key: %[1]s, operator: Exists}]}
  generate:`, label)
	for _, entry := range entries {
		text += "\n  - {" + entry + "}"
	}
	return text
}

func generatingFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.allowGenerating(map[string]string{"configmaps": "", "secrets": "", "networkpolicies": "networking.k8s.io", "rolebindings": "rbac.authorization.k8s.io"})
	f.grant("celgate", "rbac.authorization.k8s.io", "clusterroles", "bind")
	return f
}

func (f *fixture) patch(document, patch string) {
	f.Helper()
	object, client := f.parse(document, controlPlane.Config)
	_, err := client.Patch(f.Context(), object.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	f.must(err)
}

func (f *fixture) becomesAbsent(document string) {
	f.Helper()
	object, client := f.parse(document, controlPlane.Config)
	f.eventually(func() error {
		_, err := client.Get(f.Context(), object.GetName(), metav1.GetOptions{})
		return want("absent: "+document, apierrors.IsNotFound(err), true)
	})
}

// becomesListed waits until the stored inventory has that many objects.
func (f *fixture) becomesListed(count int) {
	f.Helper()
	f.eventually(func() error {
		shards, err := f.clients.CoreV1().ConfigMaps(home).List(f.Context(), metav1.ListOptions{LabelSelector: "celgate.dev/inventory"})
		lines := 0
		for _, shard := range shards.Items {
			lines += strings.Count(shard.Data["objects"], "\n")
		}
		return errors.Join(err, want("objects in the inventory", lines, count))
	})
}

func TestNoTenantEscapesAGeneratedObject(t *testing.T) {
	f := generatingFixture(t)
	f.apply(namespace("walled", "walled: it"))
	f.setPolicies("generators", generator("walled", denyAll))
	f.start()
	client, document := f.clients.NetworkingV1().NetworkPolicies("walled"), stub("networking.k8s.io/v1", "NetworkPolicy", "walled", "deny", "")
	becomesClosed := func() {
		t.Helper()
		f.eventually(func() error {
			stored, err := client.Get(t.Context(), "deny", metav1.GetOptions{})
			return errors.Join(err, want("holes", len(stored.Spec.Ingress), 0), want("owners", len(stored.OwnerReferences), 1), want("labels", len(stored.Labels), 1))
		})
	}
	becomesClosed()
	f.becomesListed(1)
	stored, err := client.Get(t.Context(), "deny", metav1.GetOptions{})
	f.must(errors.Join(err, want("the write", stored.ManagedFields[0].Manager+" "+string(stored.ManagedFields[0].Operation), "celgate Apply")))

	open := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "deny"}, Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{}}}}
	escapes := map[string]func(){
		"a hole": func() { f.patch(document, `{"spec":{"ingress":[{}]}}`) },
		"a hole, with no mark and no record of who made it": func() {
			f.patch(document, `{"metadata":{"labels":null,"annotations":null,"ownerReferences":null,"managedFields":[{}]},"spec":{"ingress":[{}]}}`)
		},
		"a replacement": func() {
			_, err := client.Update(t.Context(), open, metav1.UpdateOptions{})
			f.must(err)
		},
		"another in its place": func() {
			f.eventually(func() error {
				f.delete(document)
				_, err := client.Create(t.Context(), open, metav1.CreateOptions{})
				return err
			})
		},
	}
	for name, escape := range escapes {
		t.Log(name)
		escape()
		becomesClosed()
		f.must(f.celgate.Stop())
		escape()
		f.start()
		becomesClosed()
	}
}

func TestOnlyWhatGrantsAccessIsWithdrawn(t *testing.T) {
	f := generatingFixture(t)
	f.apply(stub("v1", "Secret", home, "source", "data: {a: YQ==}"))
	policy := generator("member", denyAll, viewers, "secret: {name: copied, copyFrom: source}", "secret: {name: spared, copyFrom: source}, prune: false",
		`configMap: {name: pruned, dataExpression: "{'a': object.metadata.labels.member + '', 'b': object.metadata.labels.other}"}, prune: true`)
	objects := func(in string) (withdrawn, staying []string) {
		return []string{stub("rbac.authorization.k8s.io/v1", "RoleBinding", in, `"team:view"`, ""), stub("v1", "Secret", in, "copied", ""), stub("v1", "ConfigMap", in, "pruned", "")},
			[]string{stub("networking.k8s.io/v1", "NetworkPolicy", in, "deny", ""), stub("v1", "Secret", in, "spared", "")}
	}
	areThere := func(documents []string) {
		t.Helper()
		for _, document := range documents {
			f.becomesStored(document, "true", "metadata", "labels", "celgate.dev/generated")
		}
	}
	leaves := func(name string) {
		t.Helper()
		withdrawn, staying := objects(name)
		for _, document := range withdrawn {
			f.becomesAbsent(document)
		}
		areThere(staying)
	}
	for _, name := range []string{"leaves", "leaves-unseen", "errs"} {
		f.apply(namespace(name, "member: a, other: b"))
	}
	f.setPolicies("generators", policy)
	f.start()
	f.becomesListed(15)

	f.Log("a finalizer keeps nothing")
	binding, _ := objects("leaves")
	f.patch(binding[0], `{"metadata":{"finalizers":["example.com/mine"]}}`)
	f.apply(namespace("leaves", ""))
	leaves("leaves")

	f.Log("nor does taking the marks off during an outage")
	f.must(f.celgate.Stop())
	binding, _ = objects("leaves-unseen")
	f.patch(binding[0], `{"metadata":{"labels":null,"ownerReferences":null}}`)
	f.apply(namespace("leaves-unseen", ""))
	f.start()
	leaves("leaves-unseen")

	f.Log("an error, and then the removal of the policy, delete nothing")
	f.apply(namespace("errs", "member: a"))
	f.becomesMeasured(f.celgate, `celgate_generator_failures{policy="member",reason="GenerationFailed"} 1`)
	f.becomesUnwell(`the generators ["member"] fail`)
	f.setPolicies("generators")
	f.becomesListed(0)
	f.becomesWell()
	withdrawn, staying := objects("errs")
	areThere(append(withdrawn, staying...))
}

func TestGeneratedObjectsFollowTheirPolicy(t *testing.T) {
	f := generatingFixture(t)
	labelled := func(label string) string {
		return `object: {expression: "Object{apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: {'name': 'deny', 'labels': {'` + label + `': 'x'}}}"}`
	}
	policy, copied := stub("networking.k8s.io/v1", "NetworkPolicy", "follows", "deny", ""), stub("v1", "Secret", "follows", "copied", "")
	theirs := stub("v1", "ConfigMap", "follows", "theirs", "data: {by: them, more: x}")
	f.apply(namespace("follows", "follows: it") + "\n---\n" + theirs + "\n---\n" + stub("v1", "Secret", home, "source", "data: {a: YQ==}"))
	rest := []string{"secret: {name: copied, copyFrom: source}", `configMap: {name: theirs, dataExpression: "{'by': 'celgate'}"}`}
	f.setPolicies("generators", generator("follows", labelled("old"), rest[0], rest[1]))
	f.start()
	f.becomesStored(policy, "x", "metadata", "labels", "old")
	f.becomesReported("follows", "GenerationConflict", "theirs was left alone")

	f.Log("labels that are no longer generated go, and adopt takes over")
	f.patch(policy, `{"metadata":{"labels":{"theirs":"x"}}}`)
	f.setPolicies("generators", generator("follows", labelled("new"), rest[0], rest[1]+", adopt: true"))
	f.becomesStored(policy, nil, "metadata", "labels", "old")
	f.becomesStored(policy, "x", "metadata", "labels", "theirs")
	f.becomesStored(theirs, "celgate", "data", "by")
	f.becomesStored(theirs, nil, "data", "more")

	f.Log("a copy rotates though it was made immutable, or its source has another type")
	f.becomesStored(copied, "YQ==", "data", "a")
	f.patch(copied, `{"immutable":true}`)
	f.delete(stub("v1", "Secret", home, "source", ""))
	f.apply(stub("v1", "Secret", home, "source", "type: example.com/other, data: {a: Yg==}"))
	f.becomesStored(copied, "Yg==", "data", "a")

	f.Log("nothing is generated while celgate is turned off")
	off := stub("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", `""`, "celgate", "")
	f.patch(off, `{"metadata":{"annotations":{"celgate.dev/off":"true"}}}`)
	f.becomesMeasured(f.celgate, "celgate_generated_objects 0")
	f.delete(policy)
	f.becomesUnwell("turned off")
	f.isAbsent(policy)
	f.patch(off, `{"metadata":{"annotations":null}}`)
	f.becomesStored(policy, "x", "metadata", "labels", "new")
}

func TestAMutatedObjectIsLeftAsItIs(t *testing.T) {
	f := generatingFixture(t)
	f.setPolicies("both", generator("mutated", `configMap: {name: made, dataExpression: "{'a': 'b'}"}`, denyAll),
		mutating("adds", `{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], resourceNames: [made]}`, "Object{data: {'added': 'x'}}"))
	f.start()
	f.becomesWell()
	f.apply(namespace("mutated", "mutated: it"))
	made, last := stub("v1", "ConfigMap", "mutated", "made", ""), stub("networking.k8s.io/v1", "NetworkPolicy", "mutated", "deny", "")
	for range 2 {
		f.becomesStored(last, "deny", "metadata", "name")
		f.delete(last) // Restoring it looks at the entry before it again.
		f.becomesStored(last, "deny", "metadata", "name")
		f.must(f.celgate.Stop())
		f.start()
	}
	f.becomesStored(made, "x", "data", "added")
	f.must(want("writes", len(f.audited(`"impersonatedUser":{"username":"celgate"`, `/namespaces/mutated/configmaps`)), 1))
}

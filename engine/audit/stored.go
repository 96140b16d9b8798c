package audit

import (
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/celgate/celgate/policies/kinds"
)

// isHistory reports whether an object is a superseded ReplicaSet, or a finished Job or Pod, that its owner keeps as a record.
// It has no running Pod and will make none, and mending the owner does not change it.
func isHistory(object *unstructured.Unstructured) bool {
	if metav1.GetControllerOfNoCopy(object) == nil {
		return false
	}
	switch object.GroupVersionKind() {
	case kinds.ReplicaSet.GroupVersionKind:
		wanted, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
		running, _, _ := unstructured.NestedInt64(object.Object, "status", "replicas")
		return wanted+running == 0
	case podKind:
		phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
		return phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed)
	case kinds.Job.GroupVersionKind:
		conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
		return slices.ContainsFunc(conditions, func(item any) bool {
			condition, _ := item.(map[string]any)
			return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
		})
	}
	return false
}

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

var apiServer = authenticationv1.UserInfo{Username: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup}}

// isKubernetesOwn reports whether an object is one of the roles or bindings that kube-apiserver writes for itself,
// and nobody else has changed what it grants. The label alone would let anyone hide an object from an audit.
func isKubernetesOwn(object *unstructured.Unstructured) bool {
	name := object.GetName()
	reserved := strings.HasPrefix(name, "system:") || slices.Contains([]string{"cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader"}, name)
	if object.GroupVersionKind().Group != rbacv1.GroupName || !reserved || object.GetLabels()["kubernetes.io/bootstrapping"] != "rbac-defaults" ||
		!slices.Contains([]string{"", metav1.NamespaceSystem, metav1.NamespacePublic}, object.GetNamespace()) {
		return false
	}
	return !slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Manager == "kube-apiserver" || entry.Manager == "clusterrole-aggregation-controller" || entry.FieldsV1 == nil {
			return false
		}
		fields := entry.FieldsV1.GetRawString()
		return strings.Contains(fields, `"f:rules"`) || strings.Contains(fields, `"f:subjects"`)
	})
}

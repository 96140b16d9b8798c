package audit

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/celgate/celgate/policies/kinds"
)

// headOf decodes what says which object a text is and whose: its kind, and its metadata without the two large fields.
func headOf(text []byte) map[string]any {
	head, metadata := map[string]any{}, map[string]any{}
	for key, value := range gjson.ParseBytes(text).ForEach {
		switch key.Str {
		case "apiVersion", "kind":
			head[key.Str] = strings.Clone(value.Str)
		case "metadata":
			head[key.Str] = metadata
			for field, value := range value.ForEach {
				if field.Str != "managedFields" && field.Str != "annotations" {
					metadata[field.Str] = gjson.Parse(strings.Clone(value.Raw)).Value() // A verdict must not keep the whole text alive.
				}
			}
		}
		if len(head) == 3 {
			break
		}
	}
	return head
}

// isHistory reports whether an object is a superseded ReplicaSet, or a finished Job or Pod, that its owner keeps as a record.
// It has no running Pod and will make none, and mending the owner does not change it.
func isHistory(head *unstructured.Unstructured, text []byte) bool {
	if metav1.GetControllerOfNoCopy(head) == nil {
		return false
	}
	get := func(path string) gjson.Result { return gjson.GetBytes(text, path) }
	switch head.GroupVersionKind() {
	case kinds.ReplicaSet.GroupVersionKind:
		return get("spec.replicas").Int()+get("status.replicas").Int() == 0
	case podKind:
		phase := corev1.PodPhase(get("status.phase").Str)
		return phase == corev1.PodSucceeded || phase == corev1.PodFailed
	case kinds.Job.GroupVersionKind:
		return slices.ContainsFunc(get("status.conditions").Array(), func(condition gjson.Result) bool {
			return condition.Get("status").Str == "True" && (condition.Get("type").Str == "Complete" || condition.Get("type").Str == "Failed")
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

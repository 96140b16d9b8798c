package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/kinds"
)

// target is the method and address of a request, and the kind of its body.
type target struct {
	operation, subresource string
	resource               schema.GroupVersionResource
	kind                   schema.GroupVersionKind
}

// owners are the core resources of the kinds that are only the body of a subresource. The rest belong to pods.
var owners = map[string]string{"NodeProxyOptions": "nodes", "ServiceProxyOptions": "services", "TokenRequest": "serviceaccounts"}

// bodies are the subresources that take a kind of their own, with an example.
var bodies = map[string]string{
	"attach": "PodAttachOptions", "eviction": "Eviction", "exec": "PodExecOptions",
	"portforward": "PodPortForwardOptions", "proxy": "PodProxyOptions", "token": "TokenRequest",
}

// IsUpdateSubresource reports whether a subresource is written by updating an object, as status and scale are.
func IsUpdateSubresource(name string) bool { return name != "" && bodies[name] == "" }

var scalable = []string{"deployments", "replicasets", "replicationcontrollers", "statefulsets"}

func targetOf(kind *kinds.Kind, request Request) (target, error) {
	t := target{operation: opCreate, subresource: request.Subresource, resource: kind.GroupVersionResource(), kind: kind.GroupVersionKind}
	switch {
	case kind.Subresource == "scale":
		return t, errors.New("a Scale does not say what it scales: give the workload, and the subresource scale")
	case kind.Subresource != "":
		t.subresource, t.resource = kind.Subresource, corev1.SchemeGroupVersion.WithResource(cmp.Or(owners[kind.Kind], "pods"))
		if strings.HasSuffix(kind.Kind, "Options") {
			t.operation = opConnect
		}
	case bodies[t.subresource] != "":
		return t, fmt.Errorf("the subresource %s takes a kind of its own, such as %s, with the target's name in metadata", t.subresource, bodies[t.subresource])
	case t.subresource == "scale" && kind.Custom():
		return t, unknownError{errors.New("only kube-apiserver can make the Scale of a custom resource: give an AdmissionReview")}
	case t.subresource == "scale" && !slices.Contains(scalable, kind.Resource):
		return t, fmt.Errorf("%s cannot be scaled", kind.Resource)
	case t.subresource == "scale":
		t.operation, t.kind = opUpdate, autoscalingv1.SchemeGroupVersion.WithKind("Scale")
	case t.subresource != "" || request.OldObject != nil:
		t.operation = opUpdate
	}

	switch asked := cmp.Or(request.Operation, t.operation); {
	case !slices.Contains(Operations, asked):
		return t, fmt.Errorf("unknown operation %q: use one of %s", asked, strings.Join(Operations, ", "))
	case t.subresource != "" && asked != t.operation:
		return t, fmt.Errorf("the operation on the subresource %s is %s, not %s", t.subresource, t.operation, asked)
	case t.subresource == "" && asked == opConnect:
		return t, errors.New("a CONNECT takes options, such as a PodExecOptions with the Pod's name in metadata")
	default:
		t.operation = asked
		return t, nil
	}
}

var optionKinds = map[string]string{opCreate: "CreateOptions", opUpdate: "UpdateOptions", opDelete: "DeleteOptions"}

// fields starts an AdmissionReview's request.
func (t target) fields(name, namespace string) object {
	if t.resource.GroupResource() == corev1.Resource("namespaces") {
		namespace = name // kube-apiserver puts a Namespace within itself
	}
	kind, resource := metav1.GroupVersionKind(t.kind), metav1.GroupVersionResource(t.resource)
	fields := object{
		"uid": kinds.MadeUpUID, "operation": t.operation, "name": name, "namespace": namespace,
		"kind": kind, "resource": resource, "subResource": t.subresource,
		"requestKind": kind, "requestResource": resource, "requestSubResource": t.subresource,
	}
	if options, ok := optionKinds[t.operation]; ok {
		fields["options"] = object{"apiVersion": metav1.SchemeGroupVersion.String(), "kind": options}
	}
	return fields
}

// scaleOf is what the subresource scale shows of a decoded workload.
func scaleOf(workload object) object {
	spec, status := object{}, object{"replicas": int64(0)}
	if replicas, _, _ := unstructured.NestedInt64(workload, "spec", "replicas"); replicas != 0 {
		spec["replicas"] = replicas
	}
	status["replicas"], _, _ = unstructured.NestedInt64(workload, "status", "replicas")
	if selector := selectorOf(workload); selector != "" {
		status["selector"] = selector
	}
	metadata := pick(child(workload, "metadata"), "name", "namespace", "uid", "resourceVersion", "creationTimestamp")
	return object{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec, "status": status}
}

func selectorOf(workload object) string {
	if workload["kind"] == "ReplicationController" {
		set, _, _ := unstructured.NestedStringMap(workload, "spec", "selector")
		return labels.Set(set).String()
	}
	var selector metav1.LabelSelector
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(child(child(workload, "spec"), "selector"), &selector) // decoding checked its types
	if parsed, err := metav1.LabelSelectorAsSelector(&selector); err == nil {
		return parsed.String()
	}
	return ""
}

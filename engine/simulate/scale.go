package simulate

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/celgate/celgate/policies/object"
)

// scaleOf is what the subresource scale shows of a decoded workload.
func scaleOf(workload object.Map) object.Map {
	spec, status := object.Map{}, object.Map{"replicas": int64(0)}
	if replicas, _, _ := unstructured.NestedInt64(workload, "spec", "replicas"); replicas != 0 {
		spec["replicas"] = replicas
	}
	status["replicas"], _, _ = unstructured.NestedInt64(workload, "status", "replicas")
	if selector := selectorOf(workload); selector != "" {
		status["selector"] = selector
	}
	metadata := object.Pick(object.Child(workload, "metadata"), "name", "namespace", "uid", "resourceVersion", "creationTimestamp")
	return object.Map{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec, "status": status}
}

func selectorOf(workload object.Map) string {
	if workload["kind"] == "ReplicationController" {
		set, _, _ := unstructured.NestedStringMap(workload, "spec", "selector")
		return labels.Set(set).String()
	}
	var selector metav1.LabelSelector
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Child(workload, "spec.selector"), &selector) // Decoding has checked its types.
	if parsed, err := metav1.LabelSelectorAsSelector(&selector); err == nil {
		return parsed.String()
	}
	return ""
}

package kinds

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/policies/object"
)

func newPodStatus(pod object.Map) object.Map {
	status := object.Map{"phase": "Pending", "qosClass": qosClass(pod)}
	if object.Has(pod, "spec.schedulingGates") {
		status["conditions"] = []any{object.Map{
			"type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
			"message":       "Scheduling is blocked due to non-empty scheduling gates",
			"lastProbeTime": nil, "lastTransitionTime": nil,
		}}
	}
	return object.Set(pod, "status", status)
}

// qosClass goes by the Pod's own resources if it has them, and otherwise by those of all its containers.
func qosClass(pod object.Map) string {
	owners := []object.Map{object.Child(pod, "spec")}
	if !object.Has(pod, "spec.resources") {
		owners = slices.Concat(object.Children(pod, "spec.containers"), object.Children(pod, "spec.initContainers"))
	}
	guaranteed, bestEffort := true, true
	for _, owner := range owners {
		for _, name := range []string{"cpu", "memory"} {
			request, limit := quantityOf(object.Child(owner, "resources.requests")[name]), quantityOf(object.Child(owner, "resources.limits")[name])
			guaranteed = guaranteed && !limit.IsZero() && request.Equal(limit)
			bestEffort = bestEffort && limit.IsZero() && request.IsZero()
		}
	}
	switch {
	case bestEffort:
		return "BestEffort"
	case guaranteed:
		return "Guaranteed"
	}
	return "Burstable"
}

// mergeLabelKeys turns matchLabelKeys and mismatchLabelKeys into requirements on the Pod's own label values.
func mergeLabelKeys(pod object.Map) object.Map {
	labels := object.Child(pod, "metadata.labels")
	merge := func(term object.Map) object.Map {
		return requireLabels(requireLabels(term, "matchLabelKeys", "In", labels), "mismatchLabelKeys", "NotIn", labels)
	}
	for _, affinity := range []string{"spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"} {
		pod = object.EditEach(pod, affinity+".requiredDuringSchedulingIgnoredDuringExecution", merge)
		pod = object.EditEach(pod, affinity+".preferredDuringSchedulingIgnoredDuringExecution", func(weighted object.Map) object.Map {
			return object.Edit(weighted, "podAffinityTerm", merge)
		})
	}
	return object.EditEach(pod, "spec.topologySpreadConstraints", merge)
}

func requireLabels(term object.Map, keysField, operator string, labels object.Map) object.Map {
	return object.Edit(term, "labelSelector", func(selector object.Map) object.Map {
		for _, key := range object.List(term, keysField) {
			name, _ := key.(string)
			if value, found := labels[name]; found {
				requirement := object.Map{"key": name, "operator": operator, "values": []any{value}}
				selector = object.Set(selector, "matchExpressions", slices.Concat(object.List(selector, "matchExpressions"), []any{requirement}))
			}
		}
		return selector
	})
}

// appArmorFields copies a container's deprecated annotation to its field, unless the Pod's profile says the same.
func appArmorFields(pod object.Map) object.Map {
	if object.Text(pod, "spec.os.name") == "windows" {
		return pod
	}
	annotations, podProfile := object.Child(pod, "metadata.annotations"), object.Child(pod, "spec.securityContext.appArmorProfile")
	return editContainers(pod, func(container object.Map) object.Map {
		annotation, _ := annotations[corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+object.Text(container, "name")].(string)
		profile := appArmorProfile(annotation)
		if profile == nil || reflect.DeepEqual(profile, podProfile) {
			return container
		}
		return object.Fill(container, "securityContext.appArmorProfile", profile)
	})
}

func appArmorProfile(annotation string) object.Map {
	const longestPath = 4095
	switch name, local := strings.CutPrefix(annotation, "localhost/"); {
	case annotation == "runtime/default":
		return object.Map{"type": "RuntimeDefault"}
	case annotation == "unconfined":
		return object.Map{"type": "Unconfined"}
	case local && name != "" && name == strings.TrimSpace(name) && len(name) <= longestPath:
		return object.Map{"type": "Localhost", "localhostProfile": name}
	}
	return nil
}

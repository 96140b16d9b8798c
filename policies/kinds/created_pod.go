package kinds

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func newPodStatus(pod object) object {
	status := object{"phase": "Pending", "qosClass": qosClass(pod)}
	if has(pod, "spec.schedulingGates") {
		status["conditions"] = []any{object{
			"type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
			"message":       "Scheduling is blocked due to non-empty scheduling gates",
			"lastProbeTime": nil, "lastTransitionTime": nil,
		}}
	}
	return set(pod, "status", status)
}

// qosClass goes by the Pod's own resources if it has them, and otherwise by those of all its containers.
func qosClass(pod object) string {
	owners := []object{child(pod, "spec")}
	if !has(pod, "spec.resources") {
		owners = slices.Concat(children(pod, "spec.containers"), children(pod, "spec.initContainers"))
	}
	guaranteed, bestEffort := true, true
	for _, owner := range owners {
		for _, name := range []string{"cpu", "memory"} {
			request, limit := quantityOf(child(owner, "resources.requests")[name]), quantityOf(child(owner, "resources.limits")[name])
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
func mergeLabelKeys(pod object) object {
	labels := child(pod, "metadata.labels")
	merge := func(term object) object {
		return requireLabels(requireLabels(term, "matchLabelKeys", "In", labels), "mismatchLabelKeys", "NotIn", labels)
	}
	for _, affinity := range []string{"spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"} {
		pod = editEach(pod, affinity+".requiredDuringSchedulingIgnoredDuringExecution", merge)
		pod = editEach(pod, affinity+".preferredDuringSchedulingIgnoredDuringExecution", func(weighted object) object {
			return edit(weighted, "podAffinityTerm", merge)
		})
	}
	return editEach(pod, "spec.topologySpreadConstraints", merge)
}

func requireLabels(term object, keysField, operator string, labels object) object {
	return edit(term, "labelSelector", func(selector object) object {
		for _, key := range list(term, keysField) {
			name, _ := key.(string)
			if value, found := labels[name]; found {
				requirement := object{"key": name, "operator": operator, "values": []any{value}}
				selector = set(selector, "matchExpressions", slices.Concat(list(selector, "matchExpressions"), []any{requirement}))
			}
		}
		return selector
	})
}

// appArmorFields copies a container's deprecated annotation to its field, unless the Pod's profile says the same.
func appArmorFields(pod object) object {
	if text(pod, "spec.os.name") == "windows" {
		return pod
	}
	annotations, podProfile := child(pod, "metadata.annotations"), child(pod, "spec.securityContext.appArmorProfile")
	return editContainers(pod, func(container object) object {
		annotation, _ := annotations[corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+text(container, "name")].(string)
		profile := appArmorProfile(annotation)
		if profile == nil || reflect.DeepEqual(profile, podProfile) {
			return container
		}
		return fill(container, "securityContext.appArmorProfile", profile)
	})
}

func appArmorProfile(annotation string) object {
	const longestPath = 4095
	switch name, local := strings.CutPrefix(annotation, "localhost/"); {
	case annotation == "runtime/default":
		return object{"type": "RuntimeDefault"}
	case annotation == "unconfined":
		return object{"type": "Unconfined"}
	case local && name != "" && name == strings.TrimSpace(name) && len(name) <= longestPath:
		return object{"type": "Localhost", "localhostProfile": name}
	}
	return nil
}

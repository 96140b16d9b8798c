package kinds

import (
	"encoding/base64"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
)

func serviceAccountAlias(spec object) object {
	spec = fill(spec, "serviceAccountName", spec["serviceAccount"])
	if name := spec["serviceAccountName"]; name != nil {
		return set(spec, "serviceAccount", name)
	}
	return spec
}

func positiveGracePeriod(pod object) object {
	if seconds, _ := get(pod, "spec.terminationGracePeriodSeconds").(int64); seconds < 0 {
		return set(pod, "spec.terminationGracePeriodSeconds", int64(1))
	}
	return pod
}

// podIPAlias keeps podIP the first of podIPs. Where they disagree the older field wins.
func podIPAlias(status object) object {
	first := ""
	if addresses := children(status, "podIPs"); len(addresses) > 0 {
		first = text(addresses[0], "ip")
	}
	switch address := text(status, "podIP"); address {
	case first:
		return status
	case "":
		return set(status, "podIP", first)
	default:
		return set(status, "podIPs", []any{object{"ip": address}})
	}
}

// podCIDRAlias keeps podCIDR the first of podCIDRs. Where they disagree the older field wins.
func podCIDRAlias(spec object) object {
	var first any
	if ranges := list(spec, "podCIDRs"); len(ranges) > 0 {
		first = ranges[0]
	}
	if cidr := spec["podCIDR"]; cidr != nil && cidr != first {
		return set(spec, "podCIDRs", []any{cidr})
	}
	return fill(spec, "podCIDR", first)
}

func encodeStringData(secret object) object {
	if !has(secret, "stringData") {
		return secret
	}
	data := mapEdit{entries: child(secret, "data")}
	for key, value := range child(secret, "stringData") {
		plain, _ := value.(string)
		data.set(key, base64.StdEncoding.EncodeToString([]byte(plain)))
	}
	return set(remove(secret, "stringData"), "data", data.entries)
}

// templateGeneration shows a DaemonSet's internal field of that name, raised to a minimum.
func templateGeneration(minimum int64) rule {
	return func(daemonSet object) object {
		annotations := child(daemonSet, "metadata.annotations")
		written, _ := annotations[appsv1.DeprecatedTemplateGeneration].(string)
		generation, _ := strconv.ParseInt(written, 10, 64)
		annotations = setKey(annotations, appsv1.DeprecatedTemplateGeneration, strconv.FormatInt(max(generation, minimum), 10))
		return set(daemonSet, "metadata.annotations", annotations)
	}
}

func claimTemplateKinds(spec object) object {
	return editEach(spec, "volumeClaimTemplates", func(claim object) object {
		return set(set(claim, "apiVersion", "v1"), "kind", "PersistentVolumeClaim")
	})
}

// autoscalerPrefix starts the annotations in which autoscaling/v1 keeps what only v2 has fields for.
const autoscalerPrefix = "autoscaling.alpha.kubernetes.io/"

func cpuTarget(autoscaler object) object {
	if child(autoscaler, "metadata.annotations")[autoscalerPrefix+"metrics"] != nil {
		return autoscaler
	}
	return fill(autoscaler, "spec.targetCPUUtilizationPercentage", defaultCPUUtilization)
}

func dropAutoscalerAnnotations(autoscaler object) object {
	return dropAnnotations(autoscaler,
		autoscalerPrefix+"metrics", autoscalerPrefix+"current-metrics", autoscalerPrefix+"conditions", autoscalerPrefix+"behavior")
}

func dropInitContainerAnnotations(o object) object {
	return dropAnnotations(o,
		"pod.alpha.kubernetes.io/init-containers", "pod.alpha.kubernetes.io/init-container-statuses",
		"pod.beta.kubernetes.io/init-containers", "pod.beta.kubernetes.io/init-container-statuses")
}

func dropAnnotations(o object, keys ...string) object {
	annotations := mapEdit{entries: child(o, "metadata.annotations")}
	for _, key := range keys {
		annotations.remove(key)
	}
	if len(annotations.entries) == 0 {
		return remove(o, "metadata.annotations")
	}
	return set(o, "metadata.annotations", annotations.entries)
}

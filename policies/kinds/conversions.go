package kinds

import (
	"encoding/base64"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/celgate/celgate/policies/object"
)

func serviceAccountAlias(spec object.Map) object.Map {
	spec = object.Fill(spec, "serviceAccountName", spec["serviceAccount"])
	if name := spec["serviceAccountName"]; name != nil {
		return object.Set(spec, "serviceAccount", name)
	}
	return spec
}

func positiveGracePeriod(pod object.Map) object.Map {
	if seconds, _ := object.Get(pod, "spec.terminationGracePeriodSeconds").(int64); seconds < 0 {
		return object.Set(pod, "spec.terminationGracePeriodSeconds", int64(1))
	}
	return pod
}

// podIPAlias keeps podIP the first of podIPs. Where they disagree the older field wins.
func podIPAlias(status object.Map) object.Map {
	first := ""
	if addresses := object.Children(status, "podIPs"); len(addresses) > 0 {
		first = object.Text(addresses[0], "ip")
	}
	switch address := object.Text(status, "podIP"); address {
	case first:
		return status
	case "":
		return object.Set(status, "podIP", first)
	default:
		return object.Set(status, "podIPs", []any{object.Map{"ip": address}})
	}
}

// podCIDRAlias keeps podCIDR the first of podCIDRs. Where they disagree the older field wins.
func podCIDRAlias(spec object.Map) object.Map {
	var first any
	if ranges := object.List(spec, "podCIDRs"); len(ranges) > 0 {
		first = ranges[0]
	}
	if cidr := spec["podCIDR"]; cidr != nil && cidr != first {
		return object.Set(spec, "podCIDRs", []any{cidr})
	}
	return object.Fill(spec, "podCIDR", first)
}

func encodeStringData(secret object.Map) object.Map {
	if !object.Has(secret, "stringData") {
		return secret
	}
	data := object.MapEdit{Entries: object.Child(secret, "data")}
	for key, value := range object.Child(secret, "stringData") {
		plain, _ := value.(string)
		data.Set(key, base64.StdEncoding.EncodeToString([]byte(plain)))
	}
	return object.Set(object.Remove(secret, "stringData"), "data", data.Entries)
}

// templateGeneration shows a DaemonSet's internal field of that name, raised to a minimum.
func templateGeneration(minimum int64) rule {
	return func(daemonSet object.Map) object.Map {
		annotations := object.Child(daemonSet, "metadata.annotations")
		written, _ := annotations[appsv1.DeprecatedTemplateGeneration].(string)
		generation, _ := strconv.ParseInt(written, 10, 64)
		annotations = object.SetKey(annotations, appsv1.DeprecatedTemplateGeneration, strconv.FormatInt(max(generation, minimum), 10))
		return object.Set(daemonSet, "metadata.annotations", annotations)
	}
}

func claimTemplateKinds(spec object.Map) object.Map {
	return object.EditEach(spec, "volumeClaimTemplates", func(claim object.Map) object.Map {
		return object.Set(object.Set(claim, "apiVersion", "v1"), "kind", "PersistentVolumeClaim")
	})
}

// autoscalerPrefix starts the annotations in which autoscaling/v1 keeps what only v2 has fields for.
const autoscalerPrefix = "autoscaling.alpha.kubernetes.io/"

func cpuTarget(autoscaler object.Map) object.Map {
	if object.Child(autoscaler, "metadata.annotations")[autoscalerPrefix+"metrics"] != nil {
		return autoscaler
	}
	return object.Fill(autoscaler, "spec.targetCPUUtilizationPercentage", defaultCPUUtilization)
}

func dropAutoscalerAnnotations(autoscaler object.Map) object.Map {
	return dropAnnotations(autoscaler,
		autoscalerPrefix+"metrics", autoscalerPrefix+"current-metrics", autoscalerPrefix+"conditions", autoscalerPrefix+"behavior")
}

func dropInitContainerAnnotations(o object.Map) object.Map {
	return dropAnnotations(o,
		"pod.alpha.kubernetes.io/init-containers", "pod.alpha.kubernetes.io/init-container-statuses",
		"pod.beta.kubernetes.io/init-containers", "pod.beta.kubernetes.io/init-container-statuses")
}

func dropAnnotations(o object.Map, keys ...string) object.Map {
	annotations := object.MapEdit{Entries: object.Child(o, "metadata.annotations")}
	for _, key := range keys {
		annotations.Remove(key)
	}
	if len(annotations.Entries) == 0 {
		return object.Remove(o, "metadata.annotations")
	}
	return object.Set(o, "metadata.annotations", annotations.Entries)
}

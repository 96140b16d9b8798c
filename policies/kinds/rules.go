package kinds

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// fills gives each path a value where it has none.
func fills(values object) rule {
	return func(o object) object {
		for path, value := range values {
			o = fill(o, path, value)
		}
		return o
	}
}

// copies gives one path the value of another where it has none.
func copies(from, to string) rule {
	return func(o object) object { return fill(o, to, get(o, from)) }
}

func when(path, value string, then rule) rule {
	return func(o object) object {
		if text(o, path) == value {
			return then(o)
		}
		return o
	}
}

func whenSet(path string, then, otherwise rule) rule {
	return func(o object) object {
		if has(o, path) {
			return then(o)
		}
		return otherwise(o)
	}
}

func containerLimits(item object) object {
	if item["type"] != "Container" {
		return item
	}
	item = fillKeys(item, "default", child(item, "max"))
	item = fillKeys(item, "defaultRequest", child(item, "default"))
	return fillKeys(item, "defaultRequest", child(item, "min"))
}

func namespaceNameLabel(namespace object) object {
	name := text(namespace, "metadata.name")
	if name == "" {
		return namespace
	}
	return set(namespace, "metadata.labels", setKey(child(namespace, "metadata.labels"), corev1.LabelMetadataName, name))
}

func targetPort(port object) object {
	if target := port["targetPort"]; target == int64(0) || target == "" {
		return set(port, "targetPort", port["port"])
	}
	return port
}

func sessionAffinity(spec object) object {
	switch spec["sessionAffinity"] {
	case "None":
		return remove(spec, "sessionAffinityConfig")
	case "ClientIP":
		return fill(spec, "sessionAffinityConfig.clientIP.timeoutSeconds", int64(corev1.DefaultClientIPServiceAffinitySeconds))
	}
	return spec
}

func serviceTraffic(spec object) object {
	serviceType := spec["type"]
	if serviceType != "ClusterIP" && serviceType != "NodePort" && serviceType != "LoadBalancer" {
		return spec
	}
	if serviceType != "ClusterIP" || has(spec, "externalIPs") {
		spec = fill(spec, "externalTrafficPolicy", "Cluster")
	}
	if serviceType == "LoadBalancer" {
		spec = fill(spec, "allocateLoadBalancerNodePorts", true)
	}
	return fill(spec, "internalTrafficPolicy", "Cluster")
}

func loadBalancerIPMode(service object) object {
	if text(service, "spec.type") != "LoadBalancer" {
		return service
	}
	return editEach(service, "status.loadBalancer.ingress", func(ingress object) object {
		if has(ingress, "ip") {
			return fill(ingress, "ipMode", "VIP")
		}
		return ingress
	})
}

// statefulSetStrategy adds rollingUpdate only along with the type: an explicit RollingUpdate may go without it.
func statefulSetStrategy(strategy object) object {
	if !has(strategy, "type") {
		strategy = fill(set(strategy, "type", "RollingUpdate"), "rollingUpdate", object{})
	}
	if strategy["type"] == "RollingUpdate" && has(strategy, "rollingUpdate") {
		return fill(strategy, "rollingUpdate.partition", int64(0))
	}
	return strategy
}

func jobParallelism(job object) object {
	if has(job, "spec.parallelism") {
		return job
	}
	return set(fill(job, "spec.completions", int64(1)), "spec.parallelism", int64(1))
}

const defaultCPUUtilization = int64(80)

func scalingPolicy(unit string, value int64) object {
	return object{"type": unit, "value": value, "periodSeconds": int64(15)}
}

func definitionNames(crd object) object {
	kind := text(crd, "spec.names.kind")
	if kind == "" {
		return crd
	}
	return fill(fill(crd, "spec.names.singular", strings.ToLower(kind)), "spec.names.listKind", kind+"List")
}

func storedVersions(crd object) object {
	if len(list(crd, "status.storedVersions")) > 0 {
		return crd
	}
	for _, version := range children(crd, "spec.versions") {
		if version["storage"] == true {
			return set(crd, "status.storedVersions", []any{version["name"]})
		}
	}
	return crd
}

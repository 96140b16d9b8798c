package kinds

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/policies/object"
)

// fills gives each path a value where it has none.
func fills(values object.Map) rule {
	return func(o object.Map) object.Map {
		for path, value := range values {
			o = object.Fill(o, path, value)
		}
		return o
	}
}

// copies gives one path the value of another where it has none.
func copies(from, to string) rule {
	return func(o object.Map) object.Map { return object.Fill(o, to, object.Get(o, from)) }
}

func when(path, value string, then rule) rule {
	return func(o object.Map) object.Map {
		if object.Text(o, path) == value {
			return then(o)
		}
		return o
	}
}

func whenSet(path string, then, otherwise rule) rule {
	return func(o object.Map) object.Map {
		if object.Has(o, path) {
			return then(o)
		}
		return otherwise(o)
	}
}

func containerLimits(item object.Map) object.Map {
	if item["type"] != "Container" {
		return item
	}
	item = object.FillKeys(item, "default", object.Child(item, "max"))
	item = object.FillKeys(item, "defaultRequest", object.Child(item, "default"))
	return object.FillKeys(item, "defaultRequest", object.Child(item, "min"))
}

func namespaceNameLabel(namespace object.Map) object.Map {
	name := object.Text(namespace, "metadata.name")
	if name == "" {
		return namespace
	}
	return object.Set(namespace, "metadata.labels", object.SetKey(object.Child(namespace, "metadata.labels"), corev1.LabelMetadataName, name))
}

func targetPort(port object.Map) object.Map {
	if target := port["targetPort"]; target == int64(0) || target == "" {
		return object.Set(port, "targetPort", port["port"])
	}
	return port
}

func sessionAffinity(spec object.Map) object.Map {
	switch spec["sessionAffinity"] {
	case "None":
		return object.Remove(spec, "sessionAffinityConfig")
	case "ClientIP":
		return object.Fill(spec, "sessionAffinityConfig.clientIP.timeoutSeconds", int64(corev1.DefaultClientIPServiceAffinitySeconds))
	}
	return spec
}

func serviceTraffic(spec object.Map) object.Map {
	serviceType := spec["type"]
	if serviceType != "ClusterIP" && serviceType != "NodePort" && serviceType != "LoadBalancer" {
		return spec
	}
	if serviceType != "ClusterIP" || object.Has(spec, "externalIPs") {
		spec = object.Fill(spec, "externalTrafficPolicy", "Cluster")
	}
	if serviceType == "LoadBalancer" {
		spec = object.Fill(spec, "allocateLoadBalancerNodePorts", true)
	}
	return object.Fill(spec, "internalTrafficPolicy", "Cluster")
}

func loadBalancerIPMode(service object.Map) object.Map {
	if object.Text(service, "spec.type") != "LoadBalancer" {
		return service
	}
	return object.EditEach(service, "status.loadBalancer.ingress", func(ingress object.Map) object.Map {
		if object.Has(ingress, "ip") {
			return object.Fill(ingress, "ipMode", "VIP")
		}
		return ingress
	})
}

// statefulSetStrategy adds rollingUpdate only along with the type: an explicit RollingUpdate may go without it.
func statefulSetStrategy(strategy object.Map) object.Map {
	if !object.Has(strategy, "type") {
		strategy = object.Fill(object.Set(strategy, "type", "RollingUpdate"), "rollingUpdate", object.Map{})
	}
	if strategy["type"] == "RollingUpdate" && object.Has(strategy, "rollingUpdate") {
		return object.Fill(strategy, "rollingUpdate.partition", int64(0))
	}
	return strategy
}

func jobParallelism(job object.Map) object.Map {
	if object.Has(job, "spec.parallelism") {
		return job
	}
	return object.Set(object.Fill(job, "spec.completions", int64(1)), "spec.parallelism", int64(1))
}

const defaultCPUUtilization = int64(80)

func scalingPolicy(unit string, value int64) object.Map {
	return object.Map{"type": unit, "value": value, "periodSeconds": int64(15)}
}

func definitionNames(crd object.Map) object.Map {
	kind := object.Text(crd, "spec.names.kind")
	if kind == "" {
		return crd
	}
	return object.Fill(object.Fill(crd, "spec.names.singular", strings.ToLower(kind)), "spec.names.listKind", kind+"List")
}

func storedVersions(crd object.Map) object.Map {
	if len(object.List(crd, "status.storedVersions")) > 0 {
		return crd
	}
	for _, version := range object.Children(crd, "spec.versions") {
		if version["storage"] == true {
			return object.Set(crd, "status.storedVersions", []any{version["name"]})
		}
	}
	return crd
}

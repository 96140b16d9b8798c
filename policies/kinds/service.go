package kinds

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A server draws these at random, from ranges of its own.
const madeUpClusterIP, firstNodePort = "10.96.0.100", int64(30000)

func needsClusterIP(service object) bool { return text(service, "spec.type") != "ExternalName" }
func isLoadBalancer(service object) bool { return text(service, "spec.type") == "LoadBalancer" }

func needsNodePorts(service object) bool {
	return text(service, "spec.type") == "NodePort" || isLoadBalancer(service)
}

func allocatesNodePorts(service object) bool {
	return needsNodePorts(service) && get(service, "spec.allocateLoadBalancerNodePorts") != false
}

func needsHealthCheckPort(service object) bool {
	return isLoadBalancer(service) && text(service, "spec.externalTrafficPolicy") == "Local"
}

func isReachableFromOutside(service object) bool {
	return needsNodePorts(service) || needsClusterIP(service) && has(service, "spec.externalIPs")
}

// serviceAddressing is the part of address allocation that is the same in every cluster.
func serviceAddressing(service object) object {
	if !needsClusterIP(service) {
		return service
	}
	address := text(service, "spec.clusterIP")
	if address != "" {
		service = fill(service, "spec.clusterIPs", []any{address})
	}
	if address == corev1.ClusterIPNone && !has(service, "spec.selector") {
		return fill(service, "spec.ipFamilyPolicy", "RequireDualStack")
	}
	return fill(service, "spec.ipFamilyPolicy", "SingleStack")
}

// typeDependentFields are those that an update keeps while the Service needs them, and drops once it does not.
var typeDependentFields = []struct {
	needed    func(service object) bool
	paths     []string
	allocated bool // an update that leaves them out keeps them
}{
	{needsClusterIP, []string{"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy"}, true},
	{needsHealthCheckPort, []string{"spec.healthCheckNodePort"}, true},
	{isLoadBalancer, []string{"spec.allocateLoadBalancerNodePorts", "spec.loadBalancerClass"}, false},
	{isReachableFromOutside, []string{"spec.externalTrafficPolicy"}, false},
}

func updatedService(old, next object) object {
	for _, fields := range typeDependentFields {
		for _, path := range fields.paths {
			switch {
			case !fields.needed(old):
			case fields.needed(next) && fields.allocated:
				next = fill(next, path, get(old, path))
			case !fields.needed(next) && !differ(old, next, path):
				next = remove(next, path)
			}
		}
	}
	if !isLoadBalancer(next) {
		next = set(next, "status.loadBalancer", object{})
	}
	oldPorts, asked := children(old, "spec.ports"), nodePorts(next)
	return serviceAddressing(editEach(next, "spec.ports", func(port object) object {
		if !needsNodePorts(next) {
			if nodePorts(old)[port["nodePort"]] {
				return remove(port, "nodePort")
			}
			return port
		}
		// A port keeps the node port of its name, unless the update gives that to another.
		if before := named(oldPorts, NameOf(port))["nodePort"]; allocatesNodePorts(old) && allocatesNodePorts(next) && !asked[before] {
			return fill(port, "nodePort", before)
		}
		return port
	}))
}

func nodePorts(service object) map[any]bool {
	used := map[any]bool{}
	for _, port := range children(service, "spec.ports") {
		if number := port["nodePort"]; number != nil {
			used[number] = true
		}
	}
	return used
}

// Allocated gives a Service that has been Created or Updated the address and node ports that it still lacks,
// as a single-stack cluster does before validating admission. The values are made up. Other kinds need none.
func (k *Kind) Allocated(service map[string]any) map[string]any {
	if k.goType != reflect.TypeFor[corev1.Service]() || !needsClusterIP(service) {
		return service
	}
	service = serviceAddressing(fill(service, "spec.clusterIP", madeUpClusterIP))
	families := []any{"IPv4"}
	if strings.Contains(text(service, "spec.clusterIP"), ":") {
		families = []any{"IPv6"}
	} else if text(service, "spec.ipFamilyPolicy") == "RequireDualStack" {
		families = []any{"IPv4", "IPv6"}
	}
	service = fill(service, "spec.ipFamilies", families)

	used, last := nodePorts(service), firstNodePort-1
	used[get(service, "spec.healthCheckNodePort")] = true
	free := func() int64 {
		for last++; used[last]; {
			last++
		}
		return last
	}
	if allocatesNodePorts(service) {
		service = editEach(service, "spec.ports", func(port object) object { return fill(port, "nodePort", free()) })
	}
	if needsHealthCheckPort(service) {
		service = fill(service, "spec.healthCheckNodePort", free())
	}
	return service
}

package kinds

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/celgate/celgate/policies/object"
)

// A server draws these at random, from ranges of its own.
const madeUpClusterIP, firstNodePort = "10.96.0.100", int64(30000)

func needsClusterIP(service object.Map) bool {
	return object.Text(service, "spec.type") != "ExternalName"
}
func isLoadBalancer(service object.Map) bool {
	return object.Text(service, "spec.type") == "LoadBalancer"
}

func needsNodePorts(service object.Map) bool {
	return object.Text(service, "spec.type") == "NodePort" || isLoadBalancer(service)
}

func allocatesNodePorts(service object.Map) bool {
	return needsNodePorts(service) && object.Get(service, "spec.allocateLoadBalancerNodePorts") != false
}

func needsHealthCheckPort(service object.Map) bool {
	return isLoadBalancer(service) && object.Text(service, "spec.externalTrafficPolicy") == "Local"
}

func isReachableFromOutside(service object.Map) bool {
	return needsNodePorts(service) || needsClusterIP(service) && object.Has(service, "spec.externalIPs")
}

// serviceAddressing is the part of address allocation that is the same in every cluster.
func serviceAddressing(service object.Map) object.Map {
	if !needsClusterIP(service) {
		return service
	}
	address := object.Text(service, "spec.clusterIP")
	if address != "" {
		service = object.Fill(service, "spec.clusterIPs", []any{address})
	}
	if address == corev1.ClusterIPNone && !object.Has(service, "spec.selector") {
		return object.Fill(service, "spec.ipFamilyPolicy", "RequireDualStack")
	}
	return object.Fill(service, "spec.ipFamilyPolicy", "SingleStack")
}

// typeDependentFields are those that an update keeps while the Service needs them, and drops once it does not.
var typeDependentFields = []struct {
	needed    func(service object.Map) bool
	paths     []string
	allocated bool // An update that leaves them out keeps them.
}{
	{needsClusterIP, []string{"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy"}, true},
	{needsHealthCheckPort, []string{"spec.healthCheckNodePort"}, true},
	{isLoadBalancer, []string{"spec.allocateLoadBalancerNodePorts", "spec.loadBalancerClass"}, false},
	{isReachableFromOutside, []string{"spec.externalTrafficPolicy"}, false},
}

func updatedService(old, next object.Map) object.Map {
	for _, fields := range typeDependentFields {
		for _, path := range fields.paths {
			switch {
			case !fields.needed(old):
			case fields.needed(next) && fields.allocated:
				next = object.Fill(next, path, object.Get(old, path))
			case !fields.needed(next) && !differ(old, next, path):
				next = object.Remove(next, path)
			}
		}
	}
	if !isLoadBalancer(next) {
		next = object.Set(next, "status.loadBalancer", object.Map{})
	}
	oldPorts, asked := object.Children(old, "spec.ports"), nodePorts(next)
	return serviceAddressing(object.EditEach(next, "spec.ports", func(port object.Map) object.Map {
		if !needsNodePorts(next) {
			if nodePorts(old)[port["nodePort"]] {
				return object.Remove(port, "nodePort")
			}
			return port
		}
		// A port keeps the node port of its name, unless the update gives that to another.
		if before := object.Named(oldPorts, object.NameOf(port))["nodePort"]; allocatesNodePorts(old) && allocatesNodePorts(next) && !asked[before] {
			return object.Fill(port, "nodePort", before)
		}
		return port
	}))
}

func nodePorts(service object.Map) map[any]bool {
	used := map[any]bool{}
	for _, port := range object.Children(service, "spec.ports") {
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
	service = serviceAddressing(object.Fill(service, "spec.clusterIP", madeUpClusterIP))
	families := []any{"IPv4"}
	if strings.Contains(object.Text(service, "spec.clusterIP"), ":") {
		families = []any{"IPv6"}
	} else if object.Text(service, "spec.ipFamilyPolicy") == "RequireDualStack" {
		families = []any{"IPv4", "IPv6"}
	}
	service = object.Fill(service, "spec.ipFamilies", families)

	used, last := nodePorts(service), firstNodePort-1
	used[object.Get(service, "spec.healthCheckNodePort")] = true
	free := func() int64 {
		for last++; used[last]; {
			last++
		}
		return last
	}
	if allocatesNodePorts(service) {
		service = object.EditEach(service, "spec.ports", func(port object.Map) object.Map { return object.Fill(port, "nodePort", free()) })
	}
	if needsHealthCheckPort(service) {
		service = object.Fill(service, "spec.healthCheckNodePort", free())
	}
	return service
}

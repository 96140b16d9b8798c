package kinds

import (
	_ "crypto/sha256" // An image's digest is valid only when its hash is linked in.
	_ "crypto/sha512"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/celgate/celgate/policies/object"
)

func pullPolicy(imageField, policyField string) rule {
	return func(o object.Map) object.Map {
		switch {
		case object.Has(o, policyField):
			return o
		case isLatest(object.Text(o, imageField)):
			return object.Set(o, policyField, "Always")
		}
		return object.Set(o, policyField, "IfNotPresent")
	}
}

// isLatest reports whether an image has the tag latest, or neither tag nor digest. An invalid name has no tag at all.
func isLatest(image string) bool {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag != "latest" && (hasTag || hasDigest) {
		return false // The usual case is spared the parser's regular expressions.
	}
	_, err := reference.ParseNormalizedNamed(image)
	return err == nil
}

func emptyDirWithoutSource(volume object.Map) object.Map {
	for name := range volume {
		if name != "name" {
			return volume
		}
	}
	return object.Set(volume, "emptyDir", object.Map{})
}

// editContainers leaves out ephemeral containers, which have no resources or ports.
func editContainers(pod object.Map, change rule) object.Map {
	return object.EditEach(object.EditEach(pod, "spec.containers", change), "spec.initContainers", change)
}

func requestsFromLimits(pod object.Map) object.Map {
	return editContainers(pod, func(container object.Map) object.Map {
		return object.FillKeys(container, "resources.requests", object.Child(container, "resources.limits"))
	})
}

func serviceLinks(pod object.Map) object.Map {
	return object.Fill(pod, "spec.enableServiceLinks", true)
}

func hostPorts(pod object.Map) object.Map {
	if object.Get(pod, "spec.hostNetwork") != true {
		return pod
	}
	return editContainers(pod, func(container object.Map) object.Map {
		return object.EditEach(container, "ports", func(port object.Map) object.Map {
			if port["containerPort"] == int64(0) {
				return port
			}
			return object.Fill(port, "hostPort", port["containerPort"])
		})
	})
}

// podLevelResources completes a spec.resources that is partly given.
func podLevelResources(pod object.Map) object.Map {
	resources := object.Child(pod, "spec.resources")
	if !object.Has(resources, "limits") && !object.Has(resources, "requests") {
		return pod
	}
	for name, total := range containerTotals(pod, "resources.limits") {
		if isHugePages(name) && object.Child(resources, "requests")[name] == nil {
			resources = object.FillKeys(resources, "limits", object.Map{name: total.String()})
		}
	}
	if object.Has(resources, "limits") {
		for name, total := range containerTotals(pod, "resources.requests") {
			if isCompute(name) {
				resources = object.FillKeys(resources, "requests", object.Map{name: total.String()})
			}
		}
		for name, limit := range object.Child(resources, "limits") {
			if isCompute(name) || isHugePages(name) {
				resources = object.FillKeys(resources, "requests", object.Map{name: limit})
			}
		}
	}
	return object.Set(pod, "spec.resources", resources)
}

func isCompute(name string) bool {
	return name == "cpu" || name == "memory"
}

func isHugePages(name string) bool {
	return strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
}

// containerTotals is the most of each resource that a Pod's containers use at one time.
// An init container runs beside the sidecars before it, and the ordinary containers beside all sidecars.
func containerTotals(pod object.Map, path string) map[string]resource.Quantity {
	running, peak := map[string]resource.Quantity{}, map[string]resource.Quantity{}
	start := func(container object.Map, keepsRunning bool) {
		for name, amount := range object.Child(container, path) {
			total := running[name].DeepCopy()
			total.Add(quantityOf(amount))
			if keepsRunning {
				running[name] = total
			}
			if highest, found := peak[name]; !found || total.Cmp(highest) > 0 {
				peak[name] = total
			}
		}
	}
	for _, container := range object.Children(pod, "spec.initContainers") {
		start(container, container["restartPolicy"] == "Always")
	}
	for _, container := range object.Children(pod, "spec.containers") {
		start(container, true)
	}
	return peak
}

// quantityOf reads a quantity of a normal object. A missing one is zero.
func quantityOf(value any) resource.Quantity {
	written, _ := value.(string)
	quantity, _ := resource.ParseQuantity(written)
	return quantity
}

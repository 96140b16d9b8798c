package kinds

import (
	_ "crypto/sha256" // An image's digest is valid only when its hash is linked in.
	_ "crypto/sha512"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func pullPolicy(imageField, policyField string) rule {
	return func(o object) object {
		switch {
		case has(o, policyField):
			return o
		case isLatest(text(o, imageField)):
			return set(o, policyField, "Always")
		}
		return set(o, policyField, "IfNotPresent")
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

func emptyDirWithoutSource(volume object) object {
	for name := range volume {
		if name != "name" {
			return volume
		}
	}
	return set(volume, "emptyDir", object{})
}

// editContainers leaves out ephemeral containers, which have no resources or ports.
func editContainers(pod object, change rule) object {
	return editEach(editEach(pod, "spec.containers", change), "spec.initContainers", change)
}

func requestsFromLimits(pod object) object {
	return editContainers(pod, func(container object) object {
		return fillKeys(container, "resources.requests", child(container, "resources.limits"))
	})
}

func serviceLinks(pod object) object {
	return fill(pod, "spec.enableServiceLinks", true)
}

func hostPorts(pod object) object {
	if get(pod, "spec.hostNetwork") != true {
		return pod
	}
	return editContainers(pod, func(container object) object {
		return editEach(container, "ports", func(port object) object {
			if port["containerPort"] == int64(0) {
				return port
			}
			return fill(port, "hostPort", port["containerPort"])
		})
	})
}

// podLevelResources completes a spec.resources that is partly given.
func podLevelResources(pod object) object {
	resources := child(pod, "spec.resources")
	if !has(resources, "limits") && !has(resources, "requests") {
		return pod
	}
	for name, total := range containerTotals(pod, "resources.limits") {
		if isHugePages(name) && child(resources, "requests")[name] == nil {
			resources = fillKeys(resources, "limits", object{name: total.String()})
		}
	}
	if has(resources, "limits") {
		for name, total := range containerTotals(pod, "resources.requests") {
			if isCompute(name) {
				resources = fillKeys(resources, "requests", object{name: total.String()})
			}
		}
		for name, limit := range child(resources, "limits") {
			if isCompute(name) || isHugePages(name) {
				resources = fillKeys(resources, "requests", object{name: limit})
			}
		}
	}
	return set(pod, "spec.resources", resources)
}

func isCompute(name string) bool {
	return name == "cpu" || name == "memory"
}

func isHugePages(name string) bool {
	return strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
}

// containerTotals is the most of each resource that a Pod's containers use at one time.
// An init container runs beside the sidecars before it, and the ordinary containers beside all sidecars.
func containerTotals(pod object, path string) map[string]resource.Quantity {
	running, peak := map[string]resource.Quantity{}, map[string]resource.Quantity{}
	start := func(container object, keepsRunning bool) {
		for name, amount := range child(container, path) {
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
	for _, container := range children(pod, "spec.initContainers") {
		start(container, container["restartPolicy"] == "Always")
	}
	for _, container := range children(pod, "spec.containers") {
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

package migrate

import (
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
)

// autogenAnnotation lists the controllers that Kyverno copies a ClusterPolicy's Pod rules to.
const autogenAnnotation = "pod-policies.kyverno.io/autogen-controllers"

// podControllers are what celgate's annotation covers.
var podControllers = []string{"CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"}

// coverControllers stands in for autogen. controllers is nil when the policy leaves the choice to Kyverno.
func (c *conversion) coverControllers(controllers []string) {
	if turnedOff(controllers) {
		return
	}
	c.annotations = append(c.annotations, policies.PodTemplatesAnnotation)
	if controllers == nil || slices.Equal(controllers, []string{"all"}) {
		return
	}
	added := slices.DeleteFunc(slices.Clone(podControllers), func(kind string) bool {
		return slices.ContainsFunc(controllers, func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "s"), kind) })
	})
	if len(added) > 0 {
		c.differences = append(c.differences, "it now also judges the Pod templates of "+strings.Join(added, ", "))
	}
}

func turnedOff(controllers []string) bool {
	return controllers != nil && (len(controllers) == 0 || slices.Contains(controllers, "none"))
}

// matchesOnlyPods is Kyverno's condition for autogen in a ValidatingPolicy or a MutatingPolicy.
func matchesOnlyPods(match *v1.MatchResources) bool {
	if match == nil || len(match.ResourceRules) != 1 || len(match.ExcludeResourceRules) > 0 || len(requirements(match.ObjectSelector)) > 0 {
		return false
	}
	rule := match.ResourceRules[0]
	resources := slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool { return name == ephemeralContainers })
	return len(rule.ResourceNames) == 0 && slices.Equal(rule.APIGroups, []string{""}) &&
		slices.Equal(rule.APIVersions, []string{"v1"}) && slices.Equal(resources, []string{"pods"})
}

// blocksAutogen is Kyverno's condition against autogen in a ClusterPolicy. One such filter turns it off for all rules.
func (f filter) blocksAutogen() bool {
	r := f.Resources
	return r.Name != "" || len(r.Names) > 0 || r.Selector != nil || r.Annotations != nil || (len(r.Kinds) > 1 && f.namesPods())
}

func (f filter) namesPods() bool {
	return slices.ContainsFunc(f.Resources.Kinds, func(kind string) bool { return kind == "Pod" || strings.HasSuffix(kind, "/Pod") })
}

package lint

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// immutable has, for a built-in resource, the fields that an update cannot change, and those within them that it can.
var immutable = map[string]struct{ fields, except []string }{
	"pods": {[]string{"spec"}, []string{
		"spec.containers[].image", "spec.initContainers[].image", "spec.activeDeadlineSeconds", "spec.tolerations", "spec.schedulingGates",
	}},
	"jobs":                   {[]string{"spec.template", "spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.backoffLimitPerIndex"}, nil},
	"deployments":            {[]string{"spec.selector"}, nil},
	"replicasets":            {[]string{"spec.selector"}, nil},
	"daemonsets":             {[]string{"spec.selector"}, nil},
	"statefulsets":           {[]string{"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"}, nil},
	"services":               {[]string{"spec.clusterIP", "spec.clusterIPs", "spec.loadBalancerClass"}, nil},
	"persistentvolumeclaims": {[]string{"spec"}, []string{"spec.resources", "spec.volumeAttributesClassName", "spec.volumeName", "spec.storageClassName"}},
	"secrets":                {[]string{"type"}, nil},
	"storageclasses":         {[]string{"parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"}, nil},
	"rolebindings":           {[]string{"roleRef"}, nil},
	"clusterrolebindings":    {[]string{"roleRef"}, nil},
}

// immutableField finds a mutation of an UPDATE that kube-apiserver then refuses, for every object that was stored without it.
// Removing a finalizer is an update, so such an object, and its namespace, can never finish being deleted.
func immutableField(g *group) []advice {
	for _, w := range g.walks {
		if i := w.immutableChange(); i >= 0 {
			return []advice{adviceAt(w.changes[i].at, "%s of a %s cannot be updated, so one that was stored without this change could not even lose a finalizer; "+
				"match only CREATE of %s", w.changes[i].path, w.body.Kind, w.Resource)}
		}
	}
	return nil
}

// WedgedUpdates gives, by the name of a mutating policy, the resources for which it breaks the rule immutable-field.
func WedgedUpdates(set policies.Set) map[string][]string {
	wedged, known := map[string][]string{}, newCatalog(kinds.Builtin(), 0)
	for _, g := range groupByPolicy(set, paramIndex{}) {
		if g.policy == nil || g.policy.Phase != policies.Mutating {
			continue
		}
		g.catalog = known
		for _, w := range analyze(g).walks {
			if w.immutableChange() >= 0 && !slices.Contains(wedged[g.policy.Name], w.Resource) {
				wedged[g.policy.Name] = append(wedged[g.policy.Name], w.Resource)
			}
		}
	}
	return wedged
}

// immutableChange gives the index of the first change that an update may not make, or -1.
func (w *walk) immutableChange() int {
	if w.Operation != admissionregistrationv1.Update || w.Subresource != "" || w.body == nil || w.body.Custom() || union(w.tested, w.conditions.reads).Has("oldObject") {
		return -1
	}
	return slices.IndexFunc(w.changes, w.isImmutable)
}

func (w *walk) isImmutable(c change) bool {
	inside := func(field string) bool { return within(c.path, "object."+field) }
	switch {
	case !slices.ContainsFunc(immutable[w.Resource].fields, inside) || slices.ContainsFunc(immutable[w.Resource].except, inside):
		return false
	case strings.HasSuffix(c.path, "ontainers[].name") && !c.constant: // It only says which container is meant.
		return false
	}
	// A list whose items are written is judged by those.
	return c.shifts || !slices.ContainsFunc(w.changes, func(other change) bool { return within(other.path, itemPath(c.path)) })
}

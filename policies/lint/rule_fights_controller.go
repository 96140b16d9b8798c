package lint

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// fightsController finds a mutation of a ReplicaSet's template. Its Deployment finds its ReplicaSet by that template, and so makes one after another.
func fightsController(g *group) []advice {
	changeOfTemplate := func(w *walk) int {
		return slices.IndexFunc(w.changes, func(c change) bool { return w.Group == "apps" && within(c.path, "object.spec.template") })
	}
	// A new ReplicaSet has the change already if its Deployment got it.
	alsoDeployments := slices.ContainsFunc(g.walks, func(w *walk) bool { return w.Resource == "deployments" && changeOfTemplate(w) >= 0 })
	for _, w := range g.walks {
		i := changeOfTemplate(w)
		if w.Resource == "replicasets" && i >= 0 && (!alsoDeployments || w.Operation == admissionregistrationv1.Update) && !g.testsOwner() {
			return []advice{adviceAt(w.changes[i].at, "a Deployment does not recognise a ReplicaSet whose template was changed, and makes new ones without end; "+
				"mutate Deployments or Pods, or skip the ReplicaSets that have ownerReferences")}
		}
	}
	return nil
}

func (g *group) testsOwner() bool {
	return slices.ContainsFunc(g.sources, func(source string) bool {
		return strings.Contains(source, "ownerReferences") || strings.Contains(source, "userInfo")
	})
}

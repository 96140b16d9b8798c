package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/object"
)

// anyVersion stands for every version of a custom workload, as it does in a rule.
const anyVersion = "*"

// CustomWorkload is a kind whose controller makes Pods from the templates at some dotted paths.
func CustomWorkload(kind schema.GroupKind, resource string, templates ...string) *Workload {
	w := &Workload{GroupVersionKind: kind.WithVersion(anyVersion), Resource: resource, next: templatePod}
	for _, path := range templates {
		w.Templates = append(w.Templates, strings.Split(path, "."))
	}
	return w
}

// Custom reports whether the workload's controller is not Kubernetes' own, so that its user and its Pods' names are unknown.
func (w *Workload) Custom() bool { return w.Version == anyVersion }

func shipped(group, kind, resource string, templates ...string) *Workload {
	return CustomWorkload(schema.GroupKind{Group: group, Kind: kind}, resource, templates...)
}

// CustomWorkloads are those of Argo Rollouts, Knative, KEDA and OpenKruise.
var CustomWorkloads = []*Workload{
	shipped("argoproj.io", "Rollout", "rollouts", "spec.template"),
	shipped("serving.knative.dev", "Service", "services", "spec.template"),
	shipped("serving.knative.dev", "Configuration", "configurations", "spec.template"),
	shipped("keda.sh", "ScaledJob", "scaledjobs", "spec.jobTargetRef.template"),
	shipped("apps.kruise.io", "CloneSet", "clonesets", "spec.template"),
	shipped("apps.kruise.io", "StatefulSet", "statefulsets", "spec.template"),
	shipped("apps.kruise.io", "DaemonSet", "daemonsets", "spec.template"),
	shipped("apps.kruise.io", "BroadcastJob", "broadcastjobs", "spec.template"),
	shipped("apps.kruise.io", "AdvancedCronJob", "advancedcronjobs", "spec.template.*.spec.template"),
	shipped("apps.kruise.io", "UnitedDeployment", "uniteddeployments", "spec.template.*.spec.template"),
}

// Schemaless stands in for a namespaced kind whose CustomResourceDefinition is not at hand. It keeps every field.
func Schemaless(kind schema.GroupVersionKind, resource string) (*Kind, error) {
	definition, err := Define(object.Map{"spec": object.Map{
		"group": kind.Group, "scope": "Namespaced", "names": object.Map{"kind": kind.Kind, "plural": resource},
		"versions": []any{object.Map{"name": kind.Version, "served": true}},
	}})
	if err != nil {
		return nil, err
	}
	return Builtin().With(definition).Find(kind), nil
}

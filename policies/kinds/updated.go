package kinds

import (
	"maps"
	"reflect"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/celgate/celgate/policies/object"
)

// Updated does to a normal object what kube-apiserver does between mutating and validating admission of an UPDATE:
// it keeps from the old object what the request cannot change, and counts the generation up. subresource may be empty.
func (k *Kind) Updated(old, next map[string]any, subresource string) map[string]any {
	for _, name := range []string{"uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "resourceVersion"} {
		next = object.Fill(next, "metadata."+name, object.Get(old, "metadata."+name))
	}
	next = keep(old, next, "metadata.generation")
	switch {
	case subresource == "status" && k.Custom():
		return keep(next, old, "status")
	case subresource == "status":
		return keep(old, next, "spec")
	case subresource == "ephemeralcontainers":
		next = keep(next, old, "spec.ephemeralContainers")
	case subresource == "" && (!k.Custom() || k.definition.hasStatus):
		next = keep(old, next, "status")
	}
	if update := updates[k.goType]; update != nil && subresource == "" {
		next = update(old, next)
	}
	if generation, counted := object.Get(old, "metadata.generation").(int64); counted && k.isNewGeneration(old, next) {
		next = object.Set(next, "metadata.generation", generation+1)
	}
	return next
}

// CountsAnnotations reports whether a change of annotations alone raises an object's generation.
func (k *Kind) CountsAnnotations() bool { return k.goType == reflect.TypeFor[appsv1.Deployment]() }

func (k *Kind) isNewGeneration(old, next object.Map) bool {
	switch {
	case k.goType == reflect.TypeFor[schedulingv1.PriorityClass]():
		return false
	case k.CountsAnnotations() && differ(old, next, "metadata.annotations"),
		k.goType == reflect.TypeFor[discoveryv1.EndpointSlice]() && differ(old, next, "metadata.labels"):
		return true
	}
	old, next = maps.Clone(old), maps.Clone(next)
	delete(old, "metadata")
	delete(next, "metadata")
	return !reflect.DeepEqual(old, next)
}

// updates holds what the registries of some kinds do besides.
var updates = map[reflect.Type]func(old, next object.Map) object.Map{
	reflect.TypeFor[corev1.Namespace]():             func(old, next object.Map) object.Map { return keep(old, next, "spec") },
	reflect.TypeFor[corev1.PersistentVolumeClaim](): func(_, next object.Map) object.Map { return claimDataSources(next) },
	reflect.TypeFor[corev1.Service]():               updatedService,
	reflect.TypeFor[corev1.ServiceAccount]():        func(_, next object.Map) object.Map { return secretNamesOnly(next) },
	reflect.TypeFor[appsv1.DaemonSet]():             updatedDaemonSet,

	reflect.TypeFor[certificatesv1.CertificateSigningRequest](): func(old, next object.Map) object.Map { return keep(old, next, "spec") },
	reflect.TypeFor[discoveryv1.EndpointSlice]():                func(_, next object.Map) object.Map { return dropDeprecatedTopology(next) },
}

func updatedDaemonSet(old, next object.Map) object.Map {
	written, _ := object.Child(old, "metadata.annotations")[appsv1.DeprecatedTemplateGeneration].(string)
	generation, _ := strconv.ParseInt(written, 10, 64)
	if differ(old, next, "spec.template") {
		generation++
	}
	return object.SetKeys(next, "metadata.annotations", object.Map{appsv1.DeprecatedTemplateGeneration: strconv.FormatInt(generation, 10)})
}

// keep gives to the value that from has at a path, or none if from has none.
func keep(from, to object.Map, path string) object.Map {
	if value := object.Get(from, path); value != nil {
		return object.Set(to, path, value)
	}
	return object.Remove(to, path)
}

func differ(a, b object.Map, path string) bool {
	return !reflect.DeepEqual(object.Get(a, path), object.Get(b, path))
}

package kinds

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/object"
)

// The kinds that kube-apiserver's own admission plugins read when they fill in a Pod.
var (
	LimitRange     = corev1.SchemeGroupVersion.WithKind("LimitRange")
	ServiceAccount = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	PriorityClass  = schedulingv1.SchemeGroupVersion.WithKind("PriorityClass")
	RuntimeClass   = nodev1.SchemeGroupVersion.WithKind("RuntimeClass")

	PluginInputs = []schema.GroupVersionKind{LimitRange, ServiceAccount, PriorityClass, RuntimeClass}
)

// WithPlugins adds to a new, normal Pod what kube-apiserver's default admission plugins do. Running it again adds only
// what a mutation has made necessary meanwhile. stored lists one of PluginInputs in a namespace, which is empty for the classes.
func WithPlugins(pod map[string]any, stored func(kind schema.GroupVersionKind, namespace string) []map[string]any) map[string]any {
	namespace := object.Text(pod, "metadata.namespace")
	pod = WithLimitRanges(pod, stored(LimitRange, namespace))
	pod = withServiceAccount(pod, stored(ServiceAccount, namespace))
	pod = withPriority(pod, stored(PriorityClass, ""))
	pod = withDefaultTolerations(pod)
	return withRuntimeClass(pod, stored(RuntimeClass, ""))
}

// WithLimitRanges gives a new Pod's containers the default resources of its namespace, as the LimitRanger plugin does.
func WithLimitRanges(pod map[string]any, ranges []map[string]any) map[string]any {
	for _, limitRange := range ranges {
		requests, limits := object.Map{}, object.Map{}
		for _, item := range object.Children(limitRange, "spec.limits") {
			if item["type"] == string(corev1.LimitTypeContainer) {
				maps.Copy(requests, object.Child(item, "defaultRequest"))
				maps.Copy(limits, object.Child(item, "default"))
			}
		}
		var notes []string
		fillDefaults := func(container object.Map, what string, defaults object.Map, role string) object.Map {
			path := "resources." + what + "s"
			missing := slices.DeleteFunc(slices.Sorted(maps.Keys(defaults)), func(name string) bool { return object.Child(container, path)[name] != nil })
			if len(missing) > 0 {
				notes = append(notes, fmt.Sprintf("%s %s for %s %s", strings.Join(missing, ", "), what, role, object.NameOf(container)))
			}
			return object.FillKeys(container, path, defaults)
		}
		for _, group := range [][2]string{{"spec.containers", "container"}, {"spec.initContainers", "init container"}} {
			pod = object.EditEach(pod, group[0], func(container object.Map) object.Map {
				return fillDefaults(fillDefaults(container, "request", requests, group[1]), "limit", limits, group[1])
			})
		}
		if notes != nil {
			pod = object.SetKeys(pod, "metadata.annotations", object.Map{"kubernetes.io/limit-ranger": "LimitRanger plugin set: " + strings.Join(notes, "; ")})
		}
	}
	return pod
}

// stored finds an object by its name. A missing one is nil, which reads as one with no fields.
func stored(objects []object.Map, name string) object.Map {
	for _, o := range objects {
		if object.Text(o, "metadata.name") == name {
			return o
		}
	}
	return nil
}

const tokenVolumeName, tokenPath = "kube-api-access-" + GeneratedSuffix, "/var/run/secrets/kubernetes.io/serviceaccount"

var tokenVolume = object.Map{"name": tokenVolumeName, "projected": object.Map{"defaultMode": int64(0o644), "sources": []any{
	object.Map{"serviceAccountToken": object.Map{"expirationSeconds": int64(3607), "path": "token"}},
	object.Map{"configMap": object.Map{"name": "kube-root-ca.crt", "items": []any{object.Map{"key": "ca.crt", "path": "ca.crt"}}}},
	object.Map{"downwardAPI": object.Map{"items": []any{object.Map{"path": "namespace", "fieldRef": object.Map{"apiVersion": "v1", "fieldPath": "metadata.namespace"}}}}},
}}}

func withServiceAccount(pod object.Map, accounts []object.Map) object.Map {
	pod = object.Edit(object.Fill(pod, "spec.serviceAccountName", "default"), "spec", serviceAccountAlias)
	account := stored(accounts, object.Text(pod, "spec.serviceAccountName"))
	pod = object.Fill(pod, "spec.imagePullSecrets", account["imagePullSecrets"])
	if mount := object.Get(pod, "spec.automountServiceAccountToken"); mount == false || mount == nil && account["automountServiceAccountToken"] == false {
		return pod
	}
	mounted := editContainers(pod, func(container object.Map) object.Map {
		if slices.ContainsFunc(object.Children(container, "volumeMounts"), func(mount object.Map) bool { return mount["mountPath"] == tokenPath }) {
			return container
		}
		return object.Append(container, "volumeMounts", object.Map{"name": tokenVolumeName, "readOnly": true, "mountPath": tokenPath})
	})
	if object.Same(mounted, pod) || object.Named(object.Children(pod, "spec.volumes"), tokenVolumeName) != nil {
		return mounted
	}
	return object.Append(mounted, "spec.volumes", tokenVolume)
}

// systemPriorities are the classes that every cluster has.
var systemPriorities = map[string]int64{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

func withPriority(pod object.Map, classes []object.Map) object.Map {
	if i := slices.IndexFunc(classes, func(class object.Map) bool { return class["globalDefault"] == true }); i >= 0 {
		pod = object.Fill(pod, "spec.priorityClassName", object.Get(classes[i], "metadata.name"))
	}
	name := object.Text(pod, "spec.priorityClassName")
	class := stored(classes, name)
	pod = object.Fill(object.Fill(pod, "spec.priority", class["value"]), "spec.priority", systemPriorities[name])
	return object.Fill(object.Fill(pod, "spec.preemptionPolicy", class["preemptionPolicy"]), "spec.preemptionPolicy", string(corev1.PreemptLowerPriority))
}

func withDefaultTolerations(pod object.Map) object.Map {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(object.Children(pod, "spec.tolerations"), func(t object.Map) bool {
			return (t["key"] == key || t["key"] == nil) && (t["effect"] == "NoExecute" || t["effect"] == nil)
		}) {
			pod = object.Append(pod, "spec.tolerations", object.Map{"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(300)})
		}
	}
	return pod
}

func withRuntimeClass(pod object.Map, classes []object.Map) object.Map {
	class := stored(classes, object.Text(pod, "spec.runtimeClassName"))
	pod = object.FillKeys(object.Fill(pod, "spec.overhead", object.Get(class, "overhead.podFixed")), "spec.nodeSelector", object.Child(class, "scheduling.nodeSelector"))
	for _, toleration := range object.List(class, "scheduling.tolerations") {
		if !slices.ContainsFunc(object.List(pod, "spec.tolerations"), func(t any) bool { return reflect.DeepEqual(t, toleration) }) {
			pod = object.Append(pod, "spec.tolerations", toleration)
		}
	}
	return pod
}

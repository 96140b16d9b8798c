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
	namespace := text(pod, "metadata.namespace")
	pod = WithLimitRanges(pod, stored(LimitRange, namespace))
	pod = withServiceAccount(pod, stored(ServiceAccount, namespace))
	pod = withPriority(pod, stored(PriorityClass, ""))
	pod = withDefaultTolerations(pod)
	return withRuntimeClass(pod, stored(RuntimeClass, ""))
}

// WithLimitRanges gives a new Pod's containers the default resources of its namespace, as the LimitRanger plugin does.
func WithLimitRanges(pod map[string]any, ranges []map[string]any) map[string]any {
	for _, limitRange := range ranges {
		requests, limits := object{}, object{}
		for _, item := range children(limitRange, "spec.limits") {
			if item["type"] == string(corev1.LimitTypeContainer) {
				maps.Copy(requests, child(item, "defaultRequest"))
				maps.Copy(limits, child(item, "default"))
			}
		}
		var notes []string
		fillDefaults := func(container object, what string, defaults object, role string) object {
			path := "resources." + what + "s"
			missing := slices.DeleteFunc(slices.Sorted(maps.Keys(defaults)), func(name string) bool { return child(container, path)[name] != nil })
			if len(missing) > 0 {
				notes = append(notes, fmt.Sprintf("%s %s for %s %s", strings.Join(missing, ", "), what, role, NameOf(container)))
			}
			return fillKeys(container, path, defaults)
		}
		for _, group := range [][2]string{{"spec.containers", "container"}, {"spec.initContainers", "init container"}} {
			pod = editEach(pod, group[0], func(container object) object {
				return fillDefaults(fillDefaults(container, "request", requests, group[1]), "limit", limits, group[1])
			})
		}
		if notes != nil {
			pod = setKeys(pod, "metadata.annotations", object{"kubernetes.io/limit-ranger": "LimitRanger plugin set: " + strings.Join(notes, "; ")})
		}
	}
	return pod
}

// stored finds an object by its name. A missing one is nil, which reads as one with no fields.
func stored(objects []object, name string) object {
	for _, o := range objects {
		if text(o, "metadata.name") == name {
			return o
		}
	}
	return nil
}

const tokenVolumeName, tokenPath = "kube-api-access-" + GeneratedSuffix, "/var/run/secrets/kubernetes.io/serviceaccount"

var tokenVolume = object{"name": tokenVolumeName, "projected": object{"defaultMode": int64(0o644), "sources": []any{
	object{"serviceAccountToken": object{"expirationSeconds": int64(3607), "path": "token"}},
	object{"configMap": object{"name": "kube-root-ca.crt", "items": []any{object{"key": "ca.crt", "path": "ca.crt"}}}},
	object{"downwardAPI": object{"items": []any{object{"path": "namespace", "fieldRef": object{"apiVersion": "v1", "fieldPath": "metadata.namespace"}}}}},
}}}

func withServiceAccount(pod object, accounts []object) object {
	pod = edit(fill(pod, "spec.serviceAccountName", "default"), "spec", serviceAccountAlias)
	account := stored(accounts, text(pod, "spec.serviceAccountName"))
	pod = fill(pod, "spec.imagePullSecrets", account["imagePullSecrets"])
	if mount := get(pod, "spec.automountServiceAccountToken"); mount == false || mount == nil && account["automountServiceAccountToken"] == false {
		return pod
	}
	mounted := editContainers(pod, func(container object) object {
		if slices.ContainsFunc(children(container, "volumeMounts"), func(mount object) bool { return mount["mountPath"] == tokenPath }) {
			return container
		}
		return appendTo(container, "volumeMounts", object{"name": tokenVolumeName, "readOnly": true, "mountPath": tokenPath})
	})
	if Same(mounted, pod) || named(children(pod, "spec.volumes"), tokenVolumeName) != nil {
		return mounted
	}
	return appendTo(mounted, "spec.volumes", tokenVolume)
}

// systemPriorities are the classes that every cluster has.
var systemPriorities = map[string]int64{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

func withPriority(pod object, classes []object) object {
	if i := slices.IndexFunc(classes, func(class object) bool { return class["globalDefault"] == true }); i >= 0 {
		pod = fill(pod, "spec.priorityClassName", get(classes[i], "metadata.name"))
	}
	name := text(pod, "spec.priorityClassName")
	class := stored(classes, name)
	pod = fill(fill(pod, "spec.priority", class["value"]), "spec.priority", systemPriorities[name])
	return fill(fill(pod, "spec.preemptionPolicy", class["preemptionPolicy"]), "spec.preemptionPolicy", string(corev1.PreemptLowerPriority))
}

func withDefaultTolerations(pod object) object {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(children(pod, "spec.tolerations"), func(t object) bool {
			return (t["key"] == key || t["key"] == nil) && (t["effect"] == "NoExecute" || t["effect"] == nil)
		}) {
			pod = appendTo(pod, "spec.tolerations", object{"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(300)})
		}
	}
	return pod
}

func withRuntimeClass(pod object, classes []object) object {
	class := stored(classes, text(pod, "spec.runtimeClassName"))
	pod = fillKeys(fill(pod, "spec.overhead", get(class, "overhead.podFixed")), "spec.nodeSelector", child(class, "scheduling.nodeSelector"))
	for _, toleration := range list(class, "scheduling.tolerations") {
		if !slices.ContainsFunc(list(pod, "spec.tolerations"), func(t any) bool { return reflect.DeepEqual(t, toleration) }) {
			pod = appendTo(pod, "spec.tolerations", toleration)
		}
	}
	return pod
}

package kinds

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Workload is a kind that holds a Pod template.
type Workload struct {
	schema.GroupVersionKind
	Resource string
	// Template is the path of the Pod template.
	Template []string
	// Controller is the service account in kube-system that creates the workload's children.
	Controller string
	// Child is the workload that stands between this one and its Pods, if there is one.
	Child *Workload

	// next gives a child of a workload as its controller would send it: an object of the kind Child, or else a Pod.
	next func(workload object) object
}

var inSpec = []string{"spec", "template"}

// The workloads that kube-controller-manager runs.
var (
	ReplicaSet = &Workload{appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), "replicasets", inSpec, "replicaset-controller", nil, templatePod}
	Job        = &Workload{batchv1.SchemeGroupVersion.WithKind("Job"), "jobs", inSpec, "job-controller", nil, jobPod}

	Deployment  = &Workload{appsv1.SchemeGroupVersion.WithKind("Deployment"), "deployments", inSpec, "deployment-controller", ReplicaSet, deploymentReplicaSet}
	CronJob     = &Workload{batchv1.SchemeGroupVersion.WithKind("CronJob"), "cronjobs", []string{"spec", "jobTemplate", "spec", "template"}, "cronjob-controller", Job, cronJobJob}
	DaemonSet   = &Workload{appsv1.SchemeGroupVersion.WithKind("DaemonSet"), "daemonsets", inSpec, "daemon-set-controller", nil, daemonSetPod}
	StatefulSet = &Workload{appsv1.SchemeGroupVersion.WithKind("StatefulSet"), "statefulsets", inSpec, "statefulset-controller", nil, statefulSetPod}

	ReplicationController = &Workload{corev1.SchemeGroupVersion.WithKind("ReplicationController"), "replicationcontrollers", inSpec, "replication-controller", nil, templatePod}

	Workloads = []*Workload{ReplicationController, DaemonSet, Deployment, ReplicaSet, StatefulSet, CronJob, Job}
)

// GroupVersionResource names the workload's resource.
func (w *Workload) GroupVersionResource() schema.GroupVersionResource {
	return w.GroupVersion().WithResource(w.Resource)
}

// WorkloadAt finds the workload that is served as a resource, or returns nil.
func WorkloadAt(resource schema.GroupVersionResource) *Workload {
	for _, w := range Workloads {
		if w.GroupVersionResource() == resource {
			return w
		}
	}
	return nil
}

// PodOwner is the workload that creates this one's Pods: its Child, or else itself.
func (w *Workload) PodOwner() *Workload {
	if w.Child != nil {
		return w.Child
	}
	return w
}

// Pod gives a Pod as the controllers would send it for a workload, of which only the name, namespace and spec are read.
// It has fixed values where they draw a hash, a time or a node.
func (w *Workload) Pod(workload map[string]any) map[string]any {
	reference := object{
		"apiVersion": w.GroupVersion().String(), "kind": w.Kind, "name": text(workload, "metadata.name"),
		"uid": MadeUpUID, "controller": true, "blockOwnerDeletion": true,
	}
	made := set(w.next(workload), "metadata.namespace", text(workload, "metadata.namespace"))
	if w.Child != nil {
		return w.Child.Pod(made)
	}
	return set(made, "metadata.ownerReferences", []any{reference})
}

// LastReplica gives a StatefulSet whose Pod is the last that the given one makes, or nil if that is also its first.
// A StatefulSet's Pods have names that a policy can tell apart.
func LastReplica(statefulSet map[string]any) map[string]any {
	replicas, _ := get(statefulSet, "spec.replicas").(int64)
	start, _ := get(statefulSet, "spec.ordinals.start").(int64)
	if replicas < 2 {
		return nil
	}
	return set(statefulSet, "spec.ordinals.start", start+replicas-1)
}

const madeUpHash, madeUpMinute, madeUpNode = "xxxxxxxxxx", "00000000", "node"

func templatePod(workload object) object {
	pod := object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"generateName": text(workload, "metadata.name") + "-"}, "spec": object{}}
	for _, path := range []string{"metadata.labels", "metadata.annotations", "metadata.finalizers", "spec"} {
		if value := get(workload, "spec.template."+path); value != nil {
			pod = set(pod, path, value)
		}
	}
	return pod
}

func deploymentReplicaSet(deployment object) object {
	replicaSet := set(deployment, "metadata.name", text(deployment, "metadata.name")+"-"+madeUpHash)
	return setKeys(replicaSet, "spec.template.metadata.labels", object{appsv1.DefaultDeploymentUniqueLabelKey: madeUpHash})
}

func cronJobJob(cronJob object) object {
	metadata := object{"name": text(cronJob, "metadata.name") + "-" + madeUpMinute, "uid": MadeUpUID}
	return jobSelector(object{"metadata": metadata, "spec": child(cronJob, "spec.jobTemplate.spec")})
}

func jobPod(job object) object {
	pod := appendTo(templatePod(job), "metadata.finalizers", batchv1.JobTrackingFinalizer)
	if text(job, "spec.completionMode") != string(batchv1.IndexedCompletion) {
		return pod
	}
	name, index := text(job, "metadata.name")+"-0", object{batchv1.JobCompletionIndexAnnotation: "0"}
	pod = setKeys(setKeys(pod, "metadata.labels", index), "metadata.annotations", index)
	pod = set(set(pod, "metadata.generateName", name+"-"), "spec.hostname", name)
	return editContainers(pod, func(container object) object {
		const variable = "JOB_COMPLETION_INDEX"
		if named(children(container, "env"), variable) != nil {
			return container
		}
		return appendTo(container, "env", object{"name": variable, "valueFrom": object{"fieldRef": object{
			"fieldPath": "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']",
		}}})
	})
}

func daemonSetPod(daemonSet object) object {
	pod := setKeys(templatePod(daemonSet), "metadata.labels", object{appsv1.ControllerRevisionHashLabelKey: madeUpHash, "pod-template-generation": "1"})
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			if !slices.ContainsFunc(children(pod, "spec.tolerations"), func(t object) bool { return t["key"] == key && t["effect"] == string(effect) }) {
				pod = appendTo(pod, "spec.tolerations", object{"key": key, "operator": "Exists", "effect": string(effect)})
			}
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if get(pod, "spec.hostNetwork") == true {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	onItsNode := object{"matchFields": []any{object{"key": "metadata.name", "operator": "In", "values": []any{madeUpNode}}}}
	return set(pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms", []any{onItsNode})
}

func statefulSetPod(statefulSet object) object {
	start, _ := get(statefulSet, "spec.ordinals.start").(int64)
	setName, ordinal := text(statefulSet, "metadata.name"), strconv.FormatInt(start, 10)
	name := setName + "-" + ordinal
	pod := setKeys(set(templatePod(statefulSet), "metadata.name", name), "metadata.labels", object{
		appsv1.ControllerRevisionHashLabelKey: setName + "-" + madeUpHash, appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: ordinal,
	})
	pod = set(set(pod, "spec.hostname", name), "spec.subdomain", text(statefulSet, "spec.serviceName"))

	// Each claim comes first, and replaces a volume of its name.
	var volumes []any
	claimed := map[string]bool{}
	for _, claim := range children(statefulSet, "spec.volumeClaimTemplates") {
		claimName := text(claim, "metadata.name")
		claimed[claimName] = true
		volumes = append(volumes, object{"name": claimName, "persistentVolumeClaim": object{"claimName": claimName + "-" + name}})
	}
	for _, volume := range list(pod, "spec.volumes") {
		if !claimed[NameOf(volume)] {
			volumes = append(volumes, volume)
		}
	}
	return set(pod, "spec.volumes", volumes)
}

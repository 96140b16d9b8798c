package kinds

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies/object"
)

// Workload is a kind that holds a Pod template.
type Workload struct {
	schema.GroupVersionKind
	Resource string
	// Templates are the paths of the Pod templates. A path looks through lists, and * is any key.
	Templates [][]string
	// Controller is the service account in kube-system that creates the workload's children.
	Controller string
	// Child is the workload that stands between this one and its Pods, if there is one.
	Child *Workload

	// next gives a child of a workload as its controller would send it: an object of the kind Child, or else a Pod.
	next func(workload object.Map) object.Map
}

var inSpec = [][]string{{"spec", "template"}}

// The workloads that kube-controller-manager runs.
var (
	ReplicaSet = &Workload{appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), "replicasets", inSpec, "replicaset-controller", nil, templatePod}
	Job        = &Workload{batchv1.SchemeGroupVersion.WithKind("Job"), "jobs", inSpec, "job-controller", nil, jobPod}

	Deployment  = &Workload{appsv1.SchemeGroupVersion.WithKind("Deployment"), "deployments", inSpec, "deployment-controller", ReplicaSet, deploymentReplicaSet}
	CronJob     = &Workload{batchv1.SchemeGroupVersion.WithKind("CronJob"), "cronjobs", [][]string{{"spec", "jobTemplate", "spec", "template"}}, "cronjob-controller", Job, cronJobJob}
	DaemonSet   = &Workload{appsv1.SchemeGroupVersion.WithKind("DaemonSet"), "daemonsets", inSpec, "daemon-set-controller", nil, daemonSetPod}
	StatefulSet = &Workload{appsv1.SchemeGroupVersion.WithKind("StatefulSet"), "statefulsets", inSpec, "statefulset-controller", nil, statefulSetPod}

	ReplicationController = &Workload{corev1.SchemeGroupVersion.WithKind("ReplicationController"), "replicationcontrollers", inSpec, "replication-controller", nil, templatePod}

	Workloads = []*Workload{ReplicationController, DaemonSet, Deployment, ReplicaSet, StatefulSet, CronJob, Job}
)

// GroupVersionResource names the workload's resource.
func (w *Workload) GroupVersionResource() schema.GroupVersionResource {
	return w.GroupVersion().WithResource(w.Resource)
}

// WorkloadAt finds, among some workloads, the first that is served as a resource. It returns nil if none is.
func WorkloadAt(resource schema.GroupVersionResource, among []*Workload) *Workload {
	for _, w := range among {
		if w.Resource == resource.Resource && w.Group == resource.Group && (w.Version == resource.Version || w.Custom()) {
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

// Pod gives a Pod as the controllers would send it for a workload, of which only the apiVersion, name, namespace and spec are read.
// A custom workload must have been given its template as spec.template.
// It has fixed values where they draw a hash, a time or a node.
func (w *Workload) Pod(workload map[string]any) map[string]any {
	namespace := object.Text(workload, "metadata.namespace")
	if w.Child != nil {
		w, workload = w.Child, w.next(workload)
	}
	reference := object.Map{
		"apiVersion": w.GroupVersion().String(), "kind": w.Kind, "name": object.Text(workload, "metadata.name"),
		"uid": MadeUpUID, "controller": true, "blockOwnerDeletion": true,
	}
	if w.Custom() {
		reference["apiVersion"] = workload["apiVersion"]
	}
	return object.SetKeys(w.next(workload), "metadata", object.Map{"namespace": namespace, "ownerReferences": []any{reference}})
}

// LastReplica gives a StatefulSet whose Pod is the last that the given one makes.
// A StatefulSet's Pods have names that a policy can tell apart.
func LastReplica(statefulSet map[string]any) map[string]any {
	replicas, _ := object.Get(statefulSet, "spec.replicas").(int64)
	start, _ := object.Get(statefulSet, "spec.ordinals.start").(int64)
	return object.Set(statefulSet, "spec.ordinals.start", start+max(replicas-1, 0))
}

const madeUpHash, madeUpMinute, madeUpNode = "xxxxxxxxxx", "00000000", "node"

func templatePod(workload object.Map) object.Map {
	metadata := object.Pick(object.Child(workload, "spec.template.metadata"), "labels", "annotations", "finalizers")
	metadata["generateName"] = object.Text(workload, "metadata.name") + "-"
	return object.Fill(object.Map{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": object.Get(workload, "spec.template.spec")}, "spec", object.Map{})
}

func deploymentReplicaSet(deployment object.Map) object.Map {
	template := object.SetKeys(object.Child(deployment, "spec.template"), "metadata.labels", object.Map{appsv1.DefaultDeploymentUniqueLabelKey: madeUpHash})
	return object.Map{"metadata": object.Map{"name": object.Text(deployment, "metadata.name") + "-" + madeUpHash}, "spec": object.Map{"template": template}}
}

func cronJobJob(cronJob object.Map) object.Map {
	metadata := object.Map{"name": object.Text(cronJob, "metadata.name") + "-" + madeUpMinute, "uid": MadeUpUID}
	return jobSelector(object.Map{"metadata": metadata, "spec": object.Child(cronJob, "spec.jobTemplate.spec")})
}

func jobPod(job object.Map) object.Map {
	pod := object.Append(templatePod(job), "metadata.finalizers", batchv1.JobTrackingFinalizer)
	if object.Text(job, "spec.completionMode") != string(batchv1.IndexedCompletion) {
		return pod
	}
	name, index := object.Text(job, "metadata.name")+"-0", object.Map{batchv1.JobCompletionIndexAnnotation: "0"}
	pod = object.SetKeys(object.SetKeys(pod, "metadata.labels", index), "metadata.annotations", index)
	pod = object.Set(object.Set(pod, "metadata.generateName", name+"-"), "spec.hostname", name)
	return editContainers(pod, func(container object.Map) object.Map {
		const variable = "JOB_COMPLETION_INDEX"
		if object.Named(object.Children(container, "env"), variable) != nil {
			return container
		}
		return object.Append(container, "env", object.Map{"name": variable, "valueFrom": object.Map{"fieldRef": object.Map{
			"fieldPath": "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']",
		}}})
	})
}

func daemonSetPod(daemonSet object.Map) object.Map {
	pod := object.SetKeys(templatePod(daemonSet), "metadata.labels", object.Map{appsv1.ControllerRevisionHashLabelKey: madeUpHash, "pod-template-generation": "1"})
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			if !slices.ContainsFunc(object.Children(pod, "spec.tolerations"), func(t object.Map) bool { return t["key"] == key && t["effect"] == string(effect) }) {
				pod = object.Append(pod, "spec.tolerations", object.Map{"key": key, "operator": "Exists", "effect": string(effect)})
			}
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if object.Get(pod, "spec.hostNetwork") == true {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	onItsNode := object.Map{"matchFields": []any{object.Map{"key": "metadata.name", "operator": "In", "values": []any{madeUpNode}}}}
	return object.Set(pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms", []any{onItsNode})
}

func statefulSetPod(statefulSet object.Map) object.Map {
	start, _ := object.Get(statefulSet, "spec.ordinals.start").(int64)
	setName, ordinal := object.Text(statefulSet, "metadata.name"), strconv.FormatInt(start, 10)
	name := setName + "-" + ordinal
	pod := object.SetKeys(object.Set(templatePod(statefulSet), "metadata.name", name), "metadata.labels", object.Map{
		appsv1.ControllerRevisionHashLabelKey: setName + "-" + madeUpHash, appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: ordinal,
	})
	pod = object.Set(object.Set(pod, "spec.hostname", name), "spec.subdomain", object.Text(statefulSet, "spec.serviceName"))

	// Each claim comes first, and replaces a volume of its name.
	var volumes []any
	claimed := map[string]bool{}
	for _, claim := range object.Children(statefulSet, "spec.volumeClaimTemplates") {
		claimName := object.Text(claim, "metadata.name")
		claimed[claimName] = true
		volumes = append(volumes, object.Map{"name": claimName, "persistentVolumeClaim": object.Map{"claimName": claimName + "-" + name}})
	}
	for _, volume := range object.List(pod, "spec.volumes") {
		if !claimed[object.NameOf(volume)] {
			volumes = append(volumes, volume)
		}
	}
	return object.Set(pod, "spec.volumes", volumes)
}

package kinds

import (
	"reflect"
	"slices"
	"sync"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	admissionregistrationv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagemigrationv1 "k8s.io/api/storagemigration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// What a server would draw at random is fixed, so that every run gives the same answer.
const (
	MadeUpUID       = "00000000-0000-4000-8000-000000000000"
	GeneratedSuffix = "xxxxx"
)

// Identified gives a new object a uid, a time of creation, and a name if it has only a generateName.
func Identified(o map[string]any, created time.Time) map[string]any {
	const longestPrefix = 63 - len(GeneratedSuffix)
	if prefix := text(o, "metadata.generateName"); prefix != "" {
		o = fill(o, "metadata.name", prefix[:min(len(prefix), longestPrefix)]+GeneratedSuffix)
	}
	return setKeys(o, "metadata", object{"uid": MadeUpUID, "creationTimestamp": created.UTC().Format(time.RFC3339)})
}

// creations holds what each kind's registry does to a new object.
var creations = sync.OnceValue(func() map[reflect.Type][]rule {
	return map[reflect.Type][]rule{
		reflect.TypeFor[corev1.Namespace]():             {activeNamespace, namespaceNameLabel},
		reflect.TypeFor[corev1.PersistentVolume]():      {resetStatus[corev1.PersistentVolumeStatus], pending},
		reflect.TypeFor[corev1.PersistentVolumeClaim](): {resetStatus[corev1.PersistentVolumeClaimStatus], claimDataSources},
		reflect.TypeFor[corev1.Pod]():                   {firstGeneration, newPodStatus, mergeLabelKeys, appArmorFields},
		reflect.TypeFor[corev1.PodTemplate]():           {firstGeneration},
		reflect.TypeFor[corev1.ReplicationController](): {firstGeneration, resetStatus[corev1.ReplicationControllerStatus]},
		reflect.TypeFor[corev1.ResourceQuota]():         {resetStatus[corev1.ResourceQuotaStatus]},
		reflect.TypeFor[corev1.Service]():               {resetStatus[corev1.ServiceStatus], serviceAddressing},
		reflect.TypeFor[corev1.ServiceAccount]():        {secretNamesOnly},

		reflect.TypeFor[appsv1.DaemonSet]():   {firstGeneration, resetStatus[appsv1.DaemonSetStatus], templateGeneration(1)},
		reflect.TypeFor[appsv1.Deployment]():  {firstGeneration, resetStatus[appsv1.DeploymentStatus]},
		reflect.TypeFor[appsv1.ReplicaSet]():  {firstGeneration, resetStatus[appsv1.ReplicaSetStatus]},
		reflect.TypeFor[appsv1.StatefulSet](): {firstGeneration, resetStatus[appsv1.StatefulSetStatus]},
		reflect.TypeFor[batchv1.CronJob]():    {firstGeneration, resetStatus[batchv1.CronJobStatus]},
		reflect.TypeFor[batchv1.Job]():        {firstGeneration, resetStatus[batchv1.JobStatus], jobSelector},

		reflect.TypeFor[admissionregistrationv1.MutatingAdmissionPolicy]():               {firstGeneration},
		reflect.TypeFor[admissionregistrationv1.MutatingAdmissionPolicyBinding]():        {firstGeneration},
		reflect.TypeFor[admissionregistrationv1.MutatingWebhookConfiguration]():          {firstGeneration},
		reflect.TypeFor[admissionregistrationv1.ValidatingAdmissionPolicy]():             {firstGeneration, emptyStatus},
		reflect.TypeFor[admissionregistrationv1.ValidatingAdmissionPolicyBinding]():      {firstGeneration},
		reflect.TypeFor[admissionregistrationv1.ValidatingWebhookConfiguration]():        {firstGeneration},
		reflect.TypeFor[admissionregistrationv1beta1.MutatingAdmissionPolicy]():          {firstGeneration},
		reflect.TypeFor[admissionregistrationv1beta1.MutatingAdmissionPolicyBinding]():   {firstGeneration},
		reflect.TypeFor[admissionregistrationv1beta1.ValidatingAdmissionPolicy]():        {firstGeneration, emptyStatus},
		reflect.TypeFor[admissionregistrationv1beta1.ValidatingAdmissionPolicyBinding](): {firstGeneration},

		reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](): {
			firstGeneration, resetStatus[apiextensionsv1.CustomResourceDefinitionStatus], storedVersions,
		},
		reflect.TypeFor[apiregistrationv1.APIService]():               {emptyStatus},
		reflect.TypeFor[autoscalingv1.HorizontalPodAutoscaler]():      {resetStatus[autoscalingv1.HorizontalPodAutoscalerStatus]},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler]():      {resetStatus[autoscalingv2.HorizontalPodAutoscalerStatus]},
		reflect.TypeFor[certificatesv1.CertificateSigningRequest]():   {emptyStatus},
		reflect.TypeFor[certificatesv1.PodCertificateRequest]():       {emptyStatus},
		reflect.TypeFor[discoveryv1.EndpointSlice]():                  {firstGeneration, dropDeprecatedTopology},
		reflect.TypeFor[flowcontrolv1.FlowSchema]():                   {firstGeneration, emptyStatus},
		reflect.TypeFor[flowcontrolv1.PriorityLevelConfiguration]():   {firstGeneration, emptyStatus},
		reflect.TypeFor[networkingv1.Ingress]():                       {firstGeneration, resetStatus[networkingv1.IngressStatus]},
		reflect.TypeFor[networkingv1.IngressClass]():                  {firstGeneration},
		reflect.TypeFor[networkingv1.NetworkPolicy]():                 {firstGeneration},
		reflect.TypeFor[policyv1.PodDisruptionBudget]():               {firstGeneration, resetStatus[policyv1.PodDisruptionBudgetStatus]},
		reflect.TypeFor[resourcev1.DeviceClass]():                     {firstGeneration},
		reflect.TypeFor[resourcev1.DeviceTaintRule]():                 {firstGeneration, emptyStatus},
		reflect.TypeFor[resourcev1.ResourceClaim]():                   {emptyStatus},
		reflect.TypeFor[resourcev1.ResourceSlice]():                   {firstGeneration},
		reflect.TypeFor[schedulingv1.PriorityClass]():                 {firstGeneration},
		reflect.TypeFor[storagev1.VolumeAttachment]():                 {resetStatus[storagev1.VolumeAttachmentStatus]},
		reflect.TypeFor[storagemigrationv1.StorageVersionMigration](): {emptyStatus},
	}
})

func createBuiltin(goType reflect.Type, o object) object {
	for _, apply := range creations()[goType] {
		o = apply(o)
	}
	return o
}

func firstGeneration(o object) object {
	return set(o, "metadata.generation", int64(1))
}

// resetStatus encodes an empty status. It is not defaulted again, and may show zeros.
func resetStatus[Status any](o object) object {
	status, _ := roundTrip(reflect.TypeFor[Status](), nil)
	return set(o, "status", status)
}

func emptyStatus(o object) object {
	return set(o, "status", object{})
}

func pending(o object) object {
	return set(o, "status.phase", "Pending")
}

func activeNamespace(namespace object) object {
	if finalizers := list(namespace, "spec.finalizers"); !slices.Contains(finalizers, "kubernetes") {
		namespace = set(namespace, "spec.finalizers", slices.Concat(finalizers, []any{"kubernetes"}))
	}
	return set(namespace, "status", object{"phase": "Active"})
}

// claimDataSources makes dataSource and dataSourceRef agree. The older field alone may name only a claim or a snapshot.
func claimDataSources(claim object) object {
	if reference := child(claim, "spec.dataSourceRef"); reference != nil {
		if text(reference, "namespace") != "" {
			return claim
		}
		return fill(claim, "spec.dataSource", remove(reference, "namespace"))
	}
	switch source := child(claim, "spec.dataSource"); text(source, "apiGroup") + "/" + text(source, "kind") {
	case "/PersistentVolumeClaim", "snapshot.storage.k8s.io/VolumeSnapshot":
		return set(claim, "spec.dataSourceRef", source)
	}
	return remove(claim, "spec.dataSource")
}

func secretNamesOnly(account object) object {
	return editEach(account, "secrets", func(secret object) object { return fill(object{}, "name", secret["name"]) })
}

func jobSelector(job object) object {
	if get(job, "spec.manualSelector") == true {
		return job
	}
	name, uid := text(job, "metadata.name"), text(job, "metadata.uid")
	labels := object{"job-name": name, batchv1.JobNameLabel: name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
	// A Job that took its labels from its template shares one map with it, in kube-apiserver too.
	if has(job, "metadata.labels") && Same(get(job, "metadata.labels"), get(job, "spec.template.metadata.labels")) {
		job = fillKeys(job, "metadata.labels", labels)
	}
	job = fillKeys(job, "spec.template.metadata.labels", labels)
	return fillKeys(job, "spec.selector.matchLabels", object{batchv1.ControllerUidLabel: uid})
}

func dropDeprecatedTopology(slice object) object {
	return editEach(slice, "endpoints", func(endpoint object) object { return remove(endpoint, "deprecatedTopology") })
}

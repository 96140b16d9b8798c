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

	"github.com/celgate/celgate/policies/object"
)

// What a server would draw at random is fixed, so that every run gives the same answer.
const (
	MadeUpUID       = "00000000-0000-4000-8000-000000000000"
	GeneratedSuffix = "xxxxx"
)

// Identified gives a new object a uid, a time of creation, and a name if it has only a generateName.
func Identified(o map[string]any, created time.Time) map[string]any {
	const longestPrefix = 63 - len(GeneratedSuffix)
	if prefix := object.Text(o, "metadata.generateName"); prefix != "" {
		o = object.Fill(o, "metadata.name", prefix[:min(len(prefix), longestPrefix)]+GeneratedSuffix)
	}
	return object.SetKeys(o, "metadata", object.Map{"uid": MadeUpUID, "creationTimestamp": created.UTC().Format(time.RFC3339)})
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

func createBuiltin(goType reflect.Type, o object.Map) object.Map {
	for _, apply := range creations()[goType] {
		o = apply(o)
	}
	return o
}

func firstGeneration(o object.Map) object.Map {
	return object.Set(o, "metadata.generation", int64(1))
}

// resetStatus encodes an empty status. It is not defaulted again, and may show zeros.
func resetStatus[Status any](o object.Map) object.Map {
	status, _ := roundTrip(reflect.TypeFor[Status](), nil)
	return object.Set(o, "status", status)
}

func emptyStatus(o object.Map) object.Map {
	return object.Set(o, "status", object.Map{})
}

func pending(o object.Map) object.Map {
	return object.Set(o, "status.phase", "Pending")
}

func activeNamespace(namespace object.Map) object.Map {
	if finalizers := object.List(namespace, "spec.finalizers"); !slices.Contains(finalizers, "kubernetes") {
		namespace = object.Set(namespace, "spec.finalizers", slices.Concat(finalizers, []any{"kubernetes"}))
	}
	return object.Set(namespace, "status", object.Map{"phase": "Active"})
}

// claimDataSources makes dataSource and dataSourceRef agree. The older field alone may name only a claim or a snapshot.
func claimDataSources(claim object.Map) object.Map {
	if reference := object.Child(claim, "spec.dataSourceRef"); reference != nil {
		if object.Text(reference, "namespace") != "" {
			return claim
		}
		return object.Fill(claim, "spec.dataSource", object.Remove(reference, "namespace"))
	}
	switch source := object.Child(claim, "spec.dataSource"); object.Text(source, "apiGroup") + "/" + object.Text(source, "kind") {
	case "/PersistentVolumeClaim", "snapshot.storage.k8s.io/VolumeSnapshot":
		return object.Set(claim, "spec.dataSourceRef", source)
	}
	return object.Remove(claim, "spec.dataSource")
}

func secretNamesOnly(account object.Map) object.Map {
	return object.EditEach(account, "secrets", func(secret object.Map) object.Map { return object.Fill(object.Map{}, "name", secret["name"]) })
}

func jobSelector(job object.Map) object.Map {
	if object.Get(job, "spec.manualSelector") == true {
		return job
	}
	name, uid := object.Text(job, "metadata.name"), object.Text(job, "metadata.uid")
	labels := object.Map{"job-name": name, batchv1.JobNameLabel: name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
	// A Job that took its labels from its template shares one map with it, in kube-apiserver too.
	if object.Has(job, "metadata.labels") && object.Same(object.Get(job, "metadata.labels"), object.Get(job, "spec.template.metadata.labels")) {
		job = object.FillKeys(job, "metadata.labels", labels)
	}
	job = object.FillKeys(job, "spec.template.metadata.labels", labels)
	return object.FillKeys(job, "spec.selector.matchLabels", object.Map{batchv1.ControllerUidLabel: uid})
}

func dropDeprecatedTopology(slice object.Map) object.Map {
	return object.EditEach(slice, "endpoints", func(endpoint object.Map) object.Map { return object.Remove(endpoint, "deprecatedTopology") })
}

package kinds

import (
	"reflect"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	admissionregistrationv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagemigrationv1 "k8s.io/api/storagemigration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

const namespaced, clusterWide = true, false

func builtinKinds() []*Kind {
	return slices.Concat(
		group(corev1.SchemeGroupVersion,
			resourceOf[corev1.Binding]("bindings", namespaced),
			resourceOf[corev1.ComponentStatus]("componentstatuses", clusterWide),
			resourceOf[corev1.ConfigMap]("configmaps", namespaced),
			resourceOf[corev1.Endpoints]("endpoints", namespaced), //nolint:staticcheck // Deprecated, but still served.
			resourceOf[corev1.Event]("events", namespaced),
			resourceOf[corev1.LimitRange]("limitranges", namespaced),
			resourceOf[corev1.Namespace]("namespaces", clusterWide, activeNamespace, namespaceNameLabel),
			resourceOf[corev1.Node]("nodes", clusterWide),
			resourceOf[corev1.PersistentVolume]("persistentvolumes", clusterWide, resetStatus[corev1.PersistentVolumeStatus], pending),
			resourceOf[corev1.PersistentVolumeClaim]("persistentvolumeclaims", namespaced, resetStatus[corev1.PersistentVolumeClaimStatus], claimDataSources),
			resourceOf[corev1.Pod]("pods", namespaced, firstGeneration, newPodStatus, mergeLabelKeys, appArmorFields),
			resourceOf[corev1.PodTemplate]("podtemplates", namespaced, firstGeneration),
			resourceOf[corev1.ReplicationController]("replicationcontrollers", namespaced, firstGeneration, resetStatus[corev1.ReplicationControllerStatus]),
			resourceOf[corev1.ResourceQuota]("resourcequotas", namespaced, resetStatus[corev1.ResourceQuotaStatus]),
			resourceOf[corev1.Secret]("secrets", namespaced),
			resourceOf[corev1.Service]("services", namespaced, resetStatus[corev1.ServiceStatus], serviceAddressing),
			resourceOf[corev1.ServiceAccount]("serviceaccounts", namespaced, secretNamesOnly),
			subresourceOf[corev1.NodeProxyOptions]("proxy", clusterWide),
			subresourceOf[corev1.PodAttachOptions]("attach", namespaced),
			subresourceOf[corev1.PodExecOptions]("exec", namespaced),
			subresourceOf[corev1.PodPortForwardOptions]("portforward", namespaced),
			subresourceOf[corev1.PodProxyOptions]("proxy", namespaced),
			subresourceOf[corev1.ServiceProxyOptions]("proxy", namespaced),
		),
		group(admissionregistrationv1.SchemeGroupVersion,
			resourceOf[admissionregistrationv1.MutatingAdmissionPolicy]("mutatingadmissionpolicies", clusterWide, firstGeneration),
			resourceOf[admissionregistrationv1.MutatingAdmissionPolicyBinding]("mutatingadmissionpolicybindings", clusterWide, firstGeneration),
			resourceOf[admissionregistrationv1.MutatingWebhookConfiguration]("mutatingwebhookconfigurations", clusterWide, firstGeneration),
			resourceOf[admissionregistrationv1.ValidatingAdmissionPolicy]("validatingadmissionpolicies", clusterWide, firstGeneration, emptyStatus),
			resourceOf[admissionregistrationv1.ValidatingAdmissionPolicyBinding]("validatingadmissionpolicybindings", clusterWide, firstGeneration),
			resourceOf[admissionregistrationv1.ValidatingWebhookConfiguration]("validatingwebhookconfigurations", clusterWide, firstGeneration),
		),
		group(apiextensionsv1.SchemeGroupVersion,
			resourceOf[apiextensionsv1.CustomResourceDefinition]("customresourcedefinitions", clusterWide, firstGeneration, resetStatus[apiextensionsv1.CustomResourceDefinitionStatus], storedVersions),
		),
		group(apiregistrationv1.SchemeGroupVersion,
			resourceOf[apiregistrationv1.APIService]("apiservices", clusterWide, emptyStatus),
		),
		group(appsv1.SchemeGroupVersion,
			resourceOf[appsv1.ControllerRevision]("controllerrevisions", namespaced),
			resourceOf[appsv1.DaemonSet]("daemonsets", namespaced, firstGeneration, resetStatus[appsv1.DaemonSetStatus], templateGeneration(1)),
			resourceOf[appsv1.Deployment]("deployments", namespaced, firstGeneration, resetStatus[appsv1.DeploymentStatus]),
			resourceOf[appsv1.ReplicaSet]("replicasets", namespaced, firstGeneration, resetStatus[appsv1.ReplicaSetStatus]),
			resourceOf[appsv1.StatefulSet]("statefulsets", namespaced, firstGeneration, resetStatus[appsv1.StatefulSetStatus]),
		),
		group(authenticationv1.SchemeGroupVersion,
			resourceOf[authenticationv1.SelfSubjectReview]("selfsubjectreviews", clusterWide),
			resourceOf[authenticationv1.TokenReview]("tokenreviews", clusterWide),
			subresourceOf[authenticationv1.TokenRequest]("token", namespaced),
		),
		group(authorizationv1.SchemeGroupVersion,
			resourceOf[authorizationv1.LocalSubjectAccessReview]("localsubjectaccessreviews", namespaced),
			resourceOf[authorizationv1.SelfSubjectAccessReview]("selfsubjectaccessreviews", clusterWide),
			resourceOf[authorizationv1.SelfSubjectRulesReview]("selfsubjectrulesreviews", clusterWide),
			resourceOf[authorizationv1.SubjectAccessReview]("subjectaccessreviews", clusterWide),
		),
		group(autoscalingv1.SchemeGroupVersion,
			resourceOf[autoscalingv1.HorizontalPodAutoscaler]("horizontalpodautoscalers", namespaced, resetStatus[autoscalingv1.HorizontalPodAutoscalerStatus]),
			subresourceOf[autoscalingv1.Scale]("scale", namespaced),
		),
		group(autoscalingv2.SchemeGroupVersion,
			resourceOf[autoscalingv2.HorizontalPodAutoscaler]("horizontalpodautoscalers", namespaced, resetStatus[autoscalingv2.HorizontalPodAutoscalerStatus]),
		),
		group(batchv1.SchemeGroupVersion,
			resourceOf[batchv1.CronJob]("cronjobs", namespaced, firstGeneration, resetStatus[batchv1.CronJobStatus]),
			resourceOf[batchv1.Job]("jobs", namespaced, firstGeneration, resetStatus[batchv1.JobStatus], jobSelector),
		),
		group(certificatesv1.SchemeGroupVersion,
			resourceOf[certificatesv1.CertificateSigningRequest]("certificatesigningrequests", clusterWide, emptyStatus),
			resourceOf[certificatesv1.ClusterTrustBundle]("clustertrustbundles", clusterWide),
			resourceOf[certificatesv1.PodCertificateRequest]("podcertificaterequests", namespaced, emptyStatus),
		),
		group(coordinationv1.SchemeGroupVersion,
			resourceOf[coordinationv1.Lease]("leases", namespaced),
		),
		group(discoveryv1.SchemeGroupVersion,
			resourceOf[discoveryv1.EndpointSlice]("endpointslices", namespaced, firstGeneration, dropDeprecatedTopology),
		),
		group(eventsv1.SchemeGroupVersion,
			resourceOf[eventsv1.Event]("events", namespaced),
		),
		group(flowcontrolv1.SchemeGroupVersion,
			resourceOf[flowcontrolv1.FlowSchema]("flowschemas", clusterWide, firstGeneration, emptyStatus),
			resourceOf[flowcontrolv1.PriorityLevelConfiguration]("prioritylevelconfigurations", clusterWide, firstGeneration, emptyStatus),
		),
		group(networkingv1.SchemeGroupVersion,
			resourceOf[networkingv1.IPAddress]("ipaddresses", clusterWide),
			resourceOf[networkingv1.Ingress]("ingresses", namespaced, firstGeneration, resetStatus[networkingv1.IngressStatus]),
			resourceOf[networkingv1.IngressClass]("ingressclasses", clusterWide, firstGeneration),
			resourceOf[networkingv1.NetworkPolicy]("networkpolicies", namespaced, firstGeneration),
			resourceOf[networkingv1.ServiceCIDR]("servicecidrs", clusterWide),
		),
		group(nodev1.SchemeGroupVersion,
			resourceOf[nodev1.RuntimeClass]("runtimeclasses", clusterWide),
		),
		group(policyv1.SchemeGroupVersion,
			resourceOf[policyv1.PodDisruptionBudget]("poddisruptionbudgets", namespaced, firstGeneration, resetStatus[policyv1.PodDisruptionBudgetStatus]),
			subresourceOf[policyv1.Eviction]("eviction", namespaced),
		),
		group(rbacv1.SchemeGroupVersion,
			resourceOf[rbacv1.ClusterRole]("clusterroles", clusterWide),
			resourceOf[rbacv1.ClusterRoleBinding]("clusterrolebindings", clusterWide),
			resourceOf[rbacv1.Role]("roles", namespaced),
			resourceOf[rbacv1.RoleBinding]("rolebindings", namespaced),
		),
		group(resourcev1.SchemeGroupVersion,
			resourceOf[resourcev1.DeviceClass]("deviceclasses", clusterWide, firstGeneration),
			resourceOf[resourcev1.DeviceTaintRule]("devicetaintrules", clusterWide, firstGeneration, emptyStatus),
			resourceOf[resourcev1.ResourceClaim]("resourceclaims", namespaced, emptyStatus),
			resourceOf[resourcev1.ResourceClaimTemplate]("resourceclaimtemplates", namespaced),
			resourceOf[resourcev1.ResourceSlice]("resourceslices", clusterWide, firstGeneration),
		),
		group(schedulingv1.SchemeGroupVersion,
			resourceOf[schedulingv1.PriorityClass]("priorityclasses", clusterWide, firstGeneration),
		),
		group(storagev1.SchemeGroupVersion,
			resourceOf[storagev1.CSIDriver]("csidrivers", clusterWide),
			resourceOf[storagev1.CSINode]("csinodes", clusterWide),
			resourceOf[storagev1.CSIStorageCapacity]("csistoragecapacities", namespaced),
			resourceOf[storagev1.StorageClass]("storageclasses", clusterWide),
			resourceOf[storagev1.VolumeAttachment]("volumeattachments", clusterWide, resetStatus[storagev1.VolumeAttachmentStatus]),
			resourceOf[storagev1.VolumeAttributesClass]("volumeattributesclasses", clusterWide),
		),
		group(storagemigrationv1.SchemeGroupVersion,
			resourceOf[storagemigrationv1.StorageVersionMigration]("storageversionmigrations", clusterWide, emptyStatus),
		),
		optInGroup(admissionregistrationv1beta1.SchemeGroupVersion,
			resourceOf[admissionregistrationv1beta1.MutatingAdmissionPolicy]("mutatingadmissionpolicies", clusterWide, firstGeneration),
			resourceOf[admissionregistrationv1beta1.MutatingAdmissionPolicyBinding]("mutatingadmissionpolicybindings", clusterWide, firstGeneration),
			resourceOf[admissionregistrationv1beta1.ValidatingAdmissionPolicy]("validatingadmissionpolicies", clusterWide, firstGeneration, emptyStatus),
			resourceOf[admissionregistrationv1beta1.ValidatingAdmissionPolicyBinding]("validatingadmissionpolicybindings", clusterWide, firstGeneration),
		),
	)
}

func group(groupVersion schema.GroupVersion, kinds ...*Kind) []*Kind {
	for _, kind := range kinds {
		kind.GroupVersionKind = groupVersion.WithKind(kind.goType.Name())
		kind.apiVersion = groupVersion.String()
		kind.shape = sync.OnceValue(func() *shape { return shapeOf(kind.goType) })
		kind.mergeType = sync.OnceValues(func() (typed.ParseableType, error) { return builtinMergeType(kind.goType) })
	}
	return kinds
}

func optInGroup(groupVersion schema.GroupVersion, kinds ...*Kind) []*Kind {
	for _, kind := range kinds {
		kind.optIn = true
	}
	return group(groupVersion, kinds...)
}

// resourceOf takes the rules that the kind's registry applies to a new object.
func resourceOf[T any](resource string, namespaced bool, onCreate ...rule) *Kind {
	return &Kind{Resource: resource, Namespaced: namespaced, goType: reflect.TypeFor[T](), onCreate: onCreate}
}

func subresourceOf[T any](subresource string, namespaced bool) *Kind {
	return &Kind{Subresource: subresource, Namespaced: namespaced, goType: reflect.TypeFor[T]()}
}

// Subresource is one that admission sees.
type Subresource struct {
	Name      string
	Operation admissionv1.Operation
	// Body is the kind that a request holds. It is empty when that is the kind of the resource itself.
	Body      string
	Resources []string
}

// Subresources are those of built-in kinds, other than status.
var Subresources = []Subresource{
	{"approval", admissionv1.Update, "", []string{"certificatesigningrequests"}},
	{"attach", admissionv1.Connect, "PodAttachOptions", []string{"pods"}},
	{"binding", admissionv1.Create, "Binding", []string{"pods"}},
	{"ephemeralcontainers", admissionv1.Update, "", []string{"pods"}},
	{"eviction", admissionv1.Create, "Eviction", []string{"pods"}},
	{"exec", admissionv1.Connect, "PodExecOptions", []string{"pods"}},
	{"finalize", admissionv1.Update, "", []string{"namespaces"}},
	{"portforward", admissionv1.Connect, "PodPortForwardOptions", []string{"pods"}},
	{"proxy", admissionv1.Connect, "PodProxyOptions", []string{"pods"}},
	{"proxy", admissionv1.Connect, "NodeProxyOptions", []string{"nodes"}},
	{"proxy", admissionv1.Connect, "ServiceProxyOptions", []string{"services"}},
	{"resize", admissionv1.Update, "", []string{"pods"}},
	{"scale", admissionv1.Update, "Scale", []string{"deployments", "replicasets", "replicationcontrollers", "statefulsets"}},
	{"token", admissionv1.Create, "TokenRequest", []string{"serviceaccounts"}},
}

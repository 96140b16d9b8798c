package kinds

import (
	"reflect"
	"slices"
	"sync"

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
			resourceOf[corev1.Namespace]("namespaces", clusterWide),
			resourceOf[corev1.Node]("nodes", clusterWide),
			resourceOf[corev1.PersistentVolume]("persistentvolumes", clusterWide),
			resourceOf[corev1.PersistentVolumeClaim]("persistentvolumeclaims", namespaced),
			resourceOf[corev1.Pod]("pods", namespaced),
			resourceOf[corev1.PodTemplate]("podtemplates", namespaced),
			resourceOf[corev1.ReplicationController]("replicationcontrollers", namespaced),
			resourceOf[corev1.ResourceQuota]("resourcequotas", namespaced),
			resourceOf[corev1.Secret]("secrets", namespaced),
			resourceOf[corev1.Service]("services", namespaced),
			resourceOf[corev1.ServiceAccount]("serviceaccounts", namespaced),
			subresourceOf[corev1.NodeProxyOptions]("proxy", clusterWide),
			subresourceOf[corev1.PodAttachOptions]("attach", namespaced),
			subresourceOf[corev1.PodExecOptions]("exec", namespaced),
			subresourceOf[corev1.PodPortForwardOptions]("portforward", namespaced),
			subresourceOf[corev1.PodProxyOptions]("proxy", namespaced),
			subresourceOf[corev1.ServiceProxyOptions]("proxy", namespaced),
		),
		group(admissionregistrationv1.SchemeGroupVersion,
			resourceOf[admissionregistrationv1.MutatingAdmissionPolicy]("mutatingadmissionpolicies", clusterWide),
			resourceOf[admissionregistrationv1.MutatingAdmissionPolicyBinding]("mutatingadmissionpolicybindings", clusterWide),
			resourceOf[admissionregistrationv1.MutatingWebhookConfiguration]("mutatingwebhookconfigurations", clusterWide),
			resourceOf[admissionregistrationv1.ValidatingAdmissionPolicy]("validatingadmissionpolicies", clusterWide),
			resourceOf[admissionregistrationv1.ValidatingAdmissionPolicyBinding]("validatingadmissionpolicybindings", clusterWide),
			resourceOf[admissionregistrationv1.ValidatingWebhookConfiguration]("validatingwebhookconfigurations", clusterWide),
		),
		group(apiextensionsv1.SchemeGroupVersion,
			resourceOf[apiextensionsv1.CustomResourceDefinition]("customresourcedefinitions", clusterWide),
		),
		group(apiregistrationv1.SchemeGroupVersion,
			resourceOf[apiregistrationv1.APIService]("apiservices", clusterWide),
		),
		group(appsv1.SchemeGroupVersion,
			resourceOf[appsv1.ControllerRevision]("controllerrevisions", namespaced),
			resourceOf[appsv1.DaemonSet]("daemonsets", namespaced),
			resourceOf[appsv1.Deployment]("deployments", namespaced),
			resourceOf[appsv1.ReplicaSet]("replicasets", namespaced),
			resourceOf[appsv1.StatefulSet]("statefulsets", namespaced),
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
			resourceOf[autoscalingv1.HorizontalPodAutoscaler]("horizontalpodautoscalers", namespaced),
			subresourceOf[autoscalingv1.Scale]("scale", namespaced),
		),
		group(autoscalingv2.SchemeGroupVersion,
			resourceOf[autoscalingv2.HorizontalPodAutoscaler]("horizontalpodautoscalers", namespaced),
		),
		group(batchv1.SchemeGroupVersion,
			resourceOf[batchv1.CronJob]("cronjobs", namespaced),
			resourceOf[batchv1.Job]("jobs", namespaced),
		),
		group(certificatesv1.SchemeGroupVersion,
			resourceOf[certificatesv1.CertificateSigningRequest]("certificatesigningrequests", clusterWide),
			resourceOf[certificatesv1.ClusterTrustBundle]("clustertrustbundles", clusterWide),
			resourceOf[certificatesv1.PodCertificateRequest]("podcertificaterequests", namespaced),
		),
		group(coordinationv1.SchemeGroupVersion,
			resourceOf[coordinationv1.Lease]("leases", namespaced),
		),
		group(discoveryv1.SchemeGroupVersion,
			resourceOf[discoveryv1.EndpointSlice]("endpointslices", namespaced),
		),
		group(eventsv1.SchemeGroupVersion,
			resourceOf[eventsv1.Event]("events", namespaced),
		),
		group(flowcontrolv1.SchemeGroupVersion,
			resourceOf[flowcontrolv1.FlowSchema]("flowschemas", clusterWide),
			resourceOf[flowcontrolv1.PriorityLevelConfiguration]("prioritylevelconfigurations", clusterWide),
		),
		group(networkingv1.SchemeGroupVersion,
			resourceOf[networkingv1.IPAddress]("ipaddresses", clusterWide),
			resourceOf[networkingv1.Ingress]("ingresses", namespaced),
			resourceOf[networkingv1.IngressClass]("ingressclasses", clusterWide),
			resourceOf[networkingv1.NetworkPolicy]("networkpolicies", namespaced),
			resourceOf[networkingv1.ServiceCIDR]("servicecidrs", clusterWide),
		),
		group(nodev1.SchemeGroupVersion,
			resourceOf[nodev1.RuntimeClass]("runtimeclasses", clusterWide),
		),
		group(policyv1.SchemeGroupVersion,
			resourceOf[policyv1.PodDisruptionBudget]("poddisruptionbudgets", namespaced),
			subresourceOf[policyv1.Eviction]("eviction", namespaced),
		),
		group(rbacv1.SchemeGroupVersion,
			resourceOf[rbacv1.ClusterRole]("clusterroles", clusterWide),
			resourceOf[rbacv1.ClusterRoleBinding]("clusterrolebindings", clusterWide),
			resourceOf[rbacv1.Role]("roles", namespaced),
			resourceOf[rbacv1.RoleBinding]("rolebindings", namespaced),
		),
		group(resourcev1.SchemeGroupVersion,
			resourceOf[resourcev1.DeviceClass]("deviceclasses", clusterWide),
			resourceOf[resourcev1.DeviceTaintRule]("devicetaintrules", clusterWide),
			resourceOf[resourcev1.ResourceClaim]("resourceclaims", namespaced),
			resourceOf[resourcev1.ResourceClaimTemplate]("resourceclaimtemplates", namespaced),
			resourceOf[resourcev1.ResourceSlice]("resourceslices", clusterWide),
		),
		group(schedulingv1.SchemeGroupVersion,
			resourceOf[schedulingv1.PriorityClass]("priorityclasses", clusterWide),
		),
		group(storagev1.SchemeGroupVersion,
			resourceOf[storagev1.CSIDriver]("csidrivers", clusterWide),
			resourceOf[storagev1.CSINode]("csinodes", clusterWide),
			resourceOf[storagev1.CSIStorageCapacity]("csistoragecapacities", namespaced),
			resourceOf[storagev1.StorageClass]("storageclasses", clusterWide),
			resourceOf[storagev1.VolumeAttachment]("volumeattachments", clusterWide),
			resourceOf[storagev1.VolumeAttributesClass]("volumeattributesclasses", clusterWide),
		),
		group(storagemigrationv1.SchemeGroupVersion,
			resourceOf[storagemigrationv1.StorageVersionMigration]("storageversionmigrations", clusterWide),
		),
		optInGroup(admissionregistrationv1beta1.SchemeGroupVersion,
			resourceOf[admissionregistrationv1beta1.MutatingAdmissionPolicy]("mutatingadmissionpolicies", clusterWide),
			resourceOf[admissionregistrationv1beta1.MutatingAdmissionPolicyBinding]("mutatingadmissionpolicybindings", clusterWide),
			resourceOf[admissionregistrationv1beta1.ValidatingAdmissionPolicy]("validatingadmissionpolicies", clusterWide),
			resourceOf[admissionregistrationv1beta1.ValidatingAdmissionPolicyBinding]("validatingadmissionpolicybindings", clusterWide),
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

func resourceOf[T any](resource string, namespaced bool) *Kind {
	return &Kind{Resource: resource, Namespaced: namespaced, goType: reflect.TypeFor[T]()}
}

func subresourceOf[T any](subresource string, namespaced bool) *Kind {
	return &Kind{Subresource: subresource, Namespaced: namespaced, goType: reflect.TypeFor[T]()}
}

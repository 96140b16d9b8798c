package kinds

import (
	"maps"
	"math"
	"reflect"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	admissionregistrationv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/celgate/celgate/policies/object"
)

// defaults is what kube-apiserver does to one Go type wherever it occurs. Each value written must itself be normal.
type defaults struct {
	// values are for unset fields, whatever else the object holds.
	values object.Map
	// rules run in order after values, and after the defaults of the fields' own types.
	rules []rule
	// conversions are the effects of converting to the internal version and back,
	// which happens before admission but not between mutations.
	conversions []rule
}

// rule edits an object, and returns the very same object when it has nothing to do.
type rule func(object.Map) object.Map

var allDefaults = sync.OnceValue(func() map[reflect.Type]defaults {
	all := map[reflect.Type]defaults{}
	for _, table := range []map[reflect.Type]defaults{
		podDefaults(), volumeDefaults(), coreDefaults(), workloadDefaults(), admissionDefaults(), otherDefaults(),
	} {
		maps.Copy(all, table)
	}
	return all
})

func podDefaults() map[reflect.Type]defaults {
	container := defaults{
		values: object.Map{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"},
		rules:  []rule{pullPolicy("image", "imagePullPolicy")},
	}
	return map[reflect.Type]defaults{
		// A Pod gets these and a template does not, so that a new default does not roll out every workload.
		reflect.TypeFor[corev1.Pod](): {
			rules:       []rule{requestsFromLimits, podLevelResources, serviceLinks, hostPorts},
			conversions: []rule{dropInitContainerAnnotations, positiveGracePeriod},
		},
		reflect.TypeFor[corev1.PodTemplateSpec](): {conversions: []rule{dropInitContainerAnnotations}},
		reflect.TypeFor[corev1.PodSpec](): {
			values: object.Map{
				"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
				"securityContext": object.Map{}, "terminationGracePeriodSeconds": int64(30),
			},
			conversions: []rule{serviceAccountAlias},
		},
		reflect.TypeFor[corev1.PodStatus]():                {conversions: []rule{podIPAlias}},
		reflect.TypeFor[corev1.Container]():                container,
		reflect.TypeFor[corev1.EphemeralContainerCommon](): container,
		reflect.TypeFor[corev1.ContainerPort]():            {values: object.Map{"protocol": "TCP"}},
		reflect.TypeFor[corev1.FileKeySelector]():          {values: object.Map{"optional": false}},
		reflect.TypeFor[corev1.ObjectFieldSelector]():      {values: object.Map{"apiVersion": "v1"}},
		reflect.TypeFor[corev1.GRPCAction]():               {values: object.Map{"service": ""}},
		reflect.TypeFor[corev1.HTTPGetAction]():            {values: object.Map{"path": "/", "scheme": "HTTP"}},
		reflect.TypeFor[corev1.Probe](): {values: object.Map{
			"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3),
		}},
	}
}

func volumeDefaults() map[reflect.Type]defaults {
	files := defaults{values: object.Map{"defaultMode": int64(0o644)}}
	iscsi := defaults{values: object.Map{"iscsiInterface": "default"}}
	rbd := defaults{values: object.Map{"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}}
	scaleIO := defaults{values: object.Map{"storageMode": "ThinProvisioned", "fsType": "xfs"}}
	return map[reflect.Type]defaults{
		reflect.TypeFor[corev1.Volume]():                        {rules: []rule{emptyDirWithoutSource}},
		reflect.TypeFor[corev1.ConfigMapVolumeSource]():         files,
		reflect.TypeFor[corev1.DownwardAPIVolumeSource]():       files,
		reflect.TypeFor[corev1.ProjectedVolumeSource]():         files,
		reflect.TypeFor[corev1.SecretVolumeSource]():            files,
		reflect.TypeFor[corev1.ISCSIVolumeSource]():             iscsi,
		reflect.TypeFor[corev1.ISCSIPersistentVolumeSource]():   iscsi,
		reflect.TypeFor[corev1.RBDVolumeSource]():               rbd,
		reflect.TypeFor[corev1.RBDPersistentVolumeSource]():     rbd,
		reflect.TypeFor[corev1.ScaleIOVolumeSource]():           scaleIO,
		reflect.TypeFor[corev1.ScaleIOPersistentVolumeSource](): scaleIO,
		reflect.TypeFor[corev1.HostPathVolumeSource]():          {values: object.Map{"type": ""}},
		reflect.TypeFor[corev1.ImageVolumeSource]():             {rules: []rule{pullPolicy("reference", "pullPolicy")}},
		reflect.TypeFor[corev1.ServiceAccountTokenProjection](): {values: object.Map{"expirationSeconds": int64(3600)}},
		reflect.TypeFor[corev1.AzureDiskVolumeSource](): {values: object.Map{
			"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": false, "kind": "Shared",
		}},
		reflect.TypeFor[corev1.PersistentVolume](): {rules: []rule{
			fills(object.Map{"spec.persistentVolumeReclaimPolicy": "Retain", "spec.volumeMode": "Filesystem"}),
		}},
		reflect.TypeFor[corev1.PersistentVolumeStatus]():      {values: object.Map{"phase": "Pending"}},
		reflect.TypeFor[corev1.PersistentVolumeClaimSpec]():   {values: object.Map{"volumeMode": "Filesystem"}},
		reflect.TypeFor[corev1.PersistentVolumeClaimStatus](): {values: object.Map{"phase": "Pending"}},
		reflect.TypeFor[storagev1.StorageClass]():             {values: object.Map{"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}},
		reflect.TypeFor[storagev1.CSIDriverSpec](): {values: object.Map{
			"attachRequired": true, "podInfoOnMount": false, "storageCapacity": false, "requiresRepublish": false, "seLinuxMount": false,
			"fsGroupPolicy": "ReadWriteOnceWithFSType", "volumeLifecycleModes": []any{"Persistent"},
		}},
	}
}

func coreDefaults() map[reflect.Type]defaults {
	return map[reflect.Type]defaults{
		reflect.TypeFor[corev1.EndpointPort]():    {values: object.Map{"protocol": "TCP"}},
		reflect.TypeFor[corev1.LimitRangeItem]():  {rules: []rule{containerLimits}},
		reflect.TypeFor[corev1.Namespace]():       {rules: []rule{namespaceNameLabel}},
		reflect.TypeFor[corev1.NamespaceStatus](): {values: object.Map{"phase": "Active"}},
		reflect.TypeFor[corev1.NodeSpec]():        {conversions: []rule{podCIDRAlias}},
		reflect.TypeFor[corev1.NodeStatus]():      {rules: []rule{copies("capacity", "allocatable")}},
		reflect.TypeFor[corev1.Secret]():          {values: object.Map{"type": "Opaque"}, conversions: []rule{encodeStringData}},
		reflect.TypeFor[corev1.Service]():         {rules: []rule{loadBalancerIPMode}},
		reflect.TypeFor[corev1.ServicePort]():     {values: object.Map{"protocol": "TCP"}, rules: []rule{targetPort}},
		reflect.TypeFor[corev1.ServiceSpec](): {
			values: object.Map{"type": "ClusterIP", "sessionAffinity": "None"},
			rules:  []rule{sessionAffinity, serviceTraffic},
		},
	}
}

func workloadDefaults() map[reflect.Type]defaults {
	return map[reflect.Type]defaults{
		reflect.TypeFor[corev1.ReplicationController](): {rules: []rule{
			copies("spec.template.metadata.labels", "spec.selector"),
			copies("spec.template.metadata.labels", "metadata.labels"),
		}},
		reflect.TypeFor[corev1.ReplicationControllerSpec](): {values: object.Map{"replicas": int64(1)}},
		reflect.TypeFor[appsv1.ReplicaSetSpec]():            {values: object.Map{"replicas": int64(1)}},
		reflect.TypeFor[appsv1.DeploymentSpec](): {values: object.Map{
			"replicas": int64(1), "revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600),
		}},
		reflect.TypeFor[appsv1.DeploymentStrategy](): {
			values: object.Map{"type": "RollingUpdate"},
			rules: []rule{
				when("type", "RollingUpdate", fills(object.Map{"rollingUpdate.maxUnavailable": "25%", "rollingUpdate.maxSurge": "25%"})),
			},
		},
		reflect.TypeFor[appsv1.DaemonSet]():     {conversions: []rule{templateGeneration(0)}},
		reflect.TypeFor[appsv1.DaemonSetSpec](): {values: object.Map{"revisionHistoryLimit": int64(10)}},
		reflect.TypeFor[appsv1.DaemonSetUpdateStrategy](): {
			values: object.Map{"type": "RollingUpdate"},
			rules: []rule{
				when("type", "RollingUpdate", fills(object.Map{"rollingUpdate.maxUnavailable": int64(1), "rollingUpdate.maxSurge": int64(0)})),
			},
		},
		reflect.TypeFor[appsv1.StatefulSetSpec](): {
			values: object.Map{"replicas": int64(1), "revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady"},
			rules: []rule{fills(object.Map{
				"persistentVolumeClaimRetentionPolicy.whenDeleted": "Retain",
				"persistentVolumeClaimRetentionPolicy.whenScaled":  "Retain",
			})},
			conversions: []rule{claimTemplateKinds},
		},
		reflect.TypeFor[appsv1.StatefulSetUpdateStrategy](): {rules: []rule{statefulSetStrategy}},

		// These are on Job and not on JobSpec, which is also in a CronJob's template.
		reflect.TypeFor[batchv1.Job](): {rules: []rule{
			jobParallelism,
			whenSet("spec.backoffLimitPerIndex",
				fills(object.Map{"spec.backoffLimit": int64(math.MaxInt32)}), fills(object.Map{"spec.backoffLimit": int64(6)})),
			whenSet("spec.podFailurePolicy",
				fills(object.Map{"spec.podReplacementPolicy": "Failed"}), fills(object.Map{"spec.podReplacementPolicy": "TerminatingOrFailed"})),
			fills(object.Map{"spec.completionMode": "NonIndexed", "spec.suspend": false, "spec.manualSelector": false}),
			copies("spec.template.metadata.labels", "metadata.labels"),
		}},
		reflect.TypeFor[batchv1.PodFailurePolicyOnPodConditionsPattern](): {values: object.Map{"status": "True"}},
		reflect.TypeFor[batchv1.CronJobSpec](): {values: object.Map{
			"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1),
		}},

		reflect.TypeFor[autoscalingv1.HorizontalPodAutoscaler]():     {conversions: []rule{cpuTarget}},
		reflect.TypeFor[autoscalingv1.HorizontalPodAutoscalerSpec](): {values: object.Map{"minReplicas": int64(1)}},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler]():     {conversions: []rule{dropAutoscalerAnnotations}},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerSpec](): {values: object.Map{
			"minReplicas": int64(1),
			"metrics": []any{object.Map{"type": "Resource", "resource": object.Map{
				"name": "cpu", "target": object.Map{"type": "Utilization", "averageUtilization": defaultCPUUtilization},
			}}},
		}},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerBehavior](): {rules: []rule{fills(object.Map{
			"scaleUp.stabilizationWindowSeconds": int64(0),
			"scaleUp.selectPolicy":               "Max",
			"scaleUp.policies":                   []any{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)},
			"scaleDown.selectPolicy":             "Max",
			"scaleDown.policies":                 []any{scalingPolicy("Percent", 100)},
		})}},
	}
}

func admissionDefaults() map[reflect.Type]defaults {
	policy := defaults{values: object.Map{"failurePolicy": "Fail"}}
	match := object.Map{"matchPolicy": "Equivalent", "namespaceSelector": object.Map{}, "objectSelector": object.Map{}}
	webhook := object.Set(object.Set(match, "failurePolicy", "Fail"), "timeoutSeconds", int64(10))
	service := defaults{values: object.Map{"port": int64(443)}}
	return map[reflect.Type]defaults{
		reflect.TypeFor[admissionregistrationv1.MutatingAdmissionPolicySpec]():        policy,
		reflect.TypeFor[admissionregistrationv1.ValidatingAdmissionPolicySpec]():      policy,
		reflect.TypeFor[admissionregistrationv1beta1.MutatingAdmissionPolicySpec]():   policy,
		reflect.TypeFor[admissionregistrationv1beta1.ValidatingAdmissionPolicySpec](): policy,
		reflect.TypeFor[admissionregistrationv1.MatchResources]():                     {values: match},
		reflect.TypeFor[admissionregistrationv1beta1.MatchResources]():                {values: match},
		reflect.TypeFor[admissionregistrationv1.Rule]():                               {values: object.Map{"scope": "*"}},
		reflect.TypeFor[admissionregistrationv1.ValidatingWebhook]():                  {values: webhook},
		reflect.TypeFor[admissionregistrationv1.MutatingWebhook]():                    {values: object.Set(webhook, "reinvocationPolicy", "Never")},
		reflect.TypeFor[admissionregistrationv1.ServiceReference]():                   service,
		reflect.TypeFor[apiextensionsv1.ServiceReference]():                           service,
		reflect.TypeFor[apiregistrationv1.ServiceReference]():                         service,
	}
}

func otherDefaults() map[reflect.Type]defaults {
	deviceRequest := defaults{
		values: object.Map{"allocationMode": "ExactCount"},
		rules:  []rule{when("allocationMode", "ExactCount", fills(object.Map{"count": int64(1)}))},
	}
	rbacGroup := fills(object.Map{"apiGroup": rbacv1.GroupName})
	return map[reflect.Type]defaults{
		reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](): {rules: []rule{definitionNames, storedVersions}},
		reflect.TypeFor[apiextensionsv1.CustomResourceDefinitionSpec](): {values: object.Map{
			"conversion": object.Map{"strategy": "None"},
		}},
		reflect.TypeFor[authenticationv1.TokenRequestSpec]():        {values: object.Map{"expirationSeconds": int64(3600)}},
		reflect.TypeFor[certificatesv1.PodCertificateRequestSpec](): {values: object.Map{"maxExpirationSeconds": int64(86400)}},
		reflect.TypeFor[discoveryv1.EndpointPort]():                 {values: object.Map{"name": "", "protocol": "TCP"}},
		reflect.TypeFor[flowcontrolv1.FlowSchemaSpec]():             {values: object.Map{"matchingPrecedence": int64(1000)}},
		reflect.TypeFor[flowcontrolv1.ExemptPriorityLevelConfiguration](): {values: object.Map{
			"nominalConcurrencyShares": int64(0), "lendablePercent": int64(0),
		}},
		reflect.TypeFor[flowcontrolv1.LimitedPriorityLevelConfiguration](): {values: object.Map{
			"nominalConcurrencyShares": int64(30), "lendablePercent": int64(0),
		}},
		reflect.TypeFor[flowcontrolv1.QueuingConfiguration](): {values: object.Map{
			"handSize": int64(8), "queues": int64(64), "queueLengthLimit": int64(50),
		}},
		reflect.TypeFor[networkingv1.IngressClassParametersReference](): {values: object.Map{"scope": "Cluster"}},
		reflect.TypeFor[networkingv1.NetworkPolicyPort]():               {values: object.Map{"protocol": "TCP"}},
		reflect.TypeFor[networkingv1.NetworkPolicySpec](): {rules: []rule{whenSet("egress",
			fills(object.Map{"policyTypes": []any{"Ingress", "Egress"}}), fills(object.Map{"policyTypes": []any{"Ingress"}})),
		}},
		reflect.TypeFor[rbacv1.RoleRef]():                {values: object.Map{"apiGroup": rbacv1.GroupName}},
		reflect.TypeFor[rbacv1.Subject]():                {rules: []rule{when("kind", "User", rbacGroup), when("kind", "Group", rbacGroup)}},
		reflect.TypeFor[resourcev1.DeviceSubRequest]():   deviceRequest,
		reflect.TypeFor[resourcev1.ExactDeviceRequest](): deviceRequest,
		reflect.TypeFor[resourcev1.DeviceToleration]():   {values: object.Map{"operator": "Equal"}},
		reflect.TypeFor[schedulingv1.PriorityClass]():    {values: object.Map{"preemptionPolicy": "PreemptLowerPriority"}},
	}
}

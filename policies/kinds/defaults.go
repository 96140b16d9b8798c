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
)

// defaults is what kube-apiserver does to one Go type wherever it occurs. Each value written must itself be normal.
type defaults struct {
	// values are for unset fields, whatever else the object holds.
	values object
	// rules run in order after values, and after the defaults of the fields' own types.
	rules []rule
	// conversions are the effects of converting to the internal version and back,
	// which happens before admission but not between mutations.
	conversions []rule
}

// rule edits an object, and returns the very same object when it has nothing to do.
type rule func(object) object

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
		values: object{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"},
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
			values: object{
				"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
				"securityContext": object{}, "terminationGracePeriodSeconds": int64(30),
			},
			conversions: []rule{serviceAccountAlias},
		},
		reflect.TypeFor[corev1.PodStatus]():                {conversions: []rule{podIPAlias}},
		reflect.TypeFor[corev1.Container]():                container,
		reflect.TypeFor[corev1.EphemeralContainerCommon](): container,
		reflect.TypeFor[corev1.ContainerPort]():            {values: object{"protocol": "TCP"}},
		reflect.TypeFor[corev1.FileKeySelector]():          {values: object{"optional": false}},
		reflect.TypeFor[corev1.ObjectFieldSelector]():      {values: object{"apiVersion": "v1"}},
		reflect.TypeFor[corev1.GRPCAction]():               {values: object{"service": ""}},
		reflect.TypeFor[corev1.HTTPGetAction]():            {values: object{"path": "/", "scheme": "HTTP"}},
		reflect.TypeFor[corev1.Probe](): {values: object{
			"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3),
		}},
	}
}

func volumeDefaults() map[reflect.Type]defaults {
	files := defaults{values: object{"defaultMode": int64(0o644)}}
	iscsi := defaults{values: object{"iscsiInterface": "default"}}
	rbd := defaults{values: object{"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}}
	scaleIO := defaults{values: object{"storageMode": "ThinProvisioned", "fsType": "xfs"}}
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
		reflect.TypeFor[corev1.HostPathVolumeSource]():          {values: object{"type": ""}},
		reflect.TypeFor[corev1.ImageVolumeSource]():             {rules: []rule{pullPolicy("reference", "pullPolicy")}},
		reflect.TypeFor[corev1.ServiceAccountTokenProjection](): {values: object{"expirationSeconds": int64(3600)}},
		reflect.TypeFor[corev1.AzureDiskVolumeSource](): {values: object{
			"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": false, "kind": "Shared",
		}},
		reflect.TypeFor[corev1.PersistentVolume](): {rules: []rule{
			fills(object{"spec.persistentVolumeReclaimPolicy": "Retain", "spec.volumeMode": "Filesystem"}),
		}},
		reflect.TypeFor[corev1.PersistentVolumeStatus]():      {values: object{"phase": "Pending"}},
		reflect.TypeFor[corev1.PersistentVolumeClaimSpec]():   {values: object{"volumeMode": "Filesystem"}},
		reflect.TypeFor[corev1.PersistentVolumeClaimStatus](): {values: object{"phase": "Pending"}},
		reflect.TypeFor[storagev1.StorageClass]():             {values: object{"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}},
		reflect.TypeFor[storagev1.CSIDriverSpec](): {values: object{
			"attachRequired": true, "podInfoOnMount": false, "storageCapacity": false, "requiresRepublish": false, "seLinuxMount": false,
			"fsGroupPolicy": "ReadWriteOnceWithFSType", "volumeLifecycleModes": []any{"Persistent"},
		}},
	}
}

func coreDefaults() map[reflect.Type]defaults {
	return map[reflect.Type]defaults{
		reflect.TypeFor[corev1.EndpointPort]():    {values: object{"protocol": "TCP"}},
		reflect.TypeFor[corev1.LimitRangeItem]():  {rules: []rule{containerLimits}},
		reflect.TypeFor[corev1.Namespace]():       {rules: []rule{namespaceNameLabel}},
		reflect.TypeFor[corev1.NamespaceStatus](): {values: object{"phase": "Active"}},
		reflect.TypeFor[corev1.NodeSpec]():        {conversions: []rule{podCIDRAlias}},
		reflect.TypeFor[corev1.NodeStatus]():      {rules: []rule{copies("capacity", "allocatable")}},
		reflect.TypeFor[corev1.Secret]():          {values: object{"type": "Opaque"}, conversions: []rule{encodeStringData}},
		reflect.TypeFor[corev1.Service]():         {rules: []rule{loadBalancerIPMode}},
		reflect.TypeFor[corev1.ServicePort]():     {values: object{"protocol": "TCP"}, rules: []rule{targetPort}},
		reflect.TypeFor[corev1.ServiceSpec](): {
			values: object{"type": "ClusterIP", "sessionAffinity": "None"},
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
		reflect.TypeFor[corev1.ReplicationControllerSpec](): {values: object{"replicas": int64(1)}},
		reflect.TypeFor[appsv1.ReplicaSetSpec]():            {values: object{"replicas": int64(1)}},
		reflect.TypeFor[appsv1.DeploymentSpec](): {values: object{
			"replicas": int64(1), "revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600),
		}},
		reflect.TypeFor[appsv1.DeploymentStrategy](): {
			values: object{"type": "RollingUpdate"},
			rules: []rule{
				when("type", "RollingUpdate", fills(object{"rollingUpdate.maxUnavailable": "25%", "rollingUpdate.maxSurge": "25%"})),
			},
		},
		reflect.TypeFor[appsv1.DaemonSet]():     {conversions: []rule{templateGeneration(0)}},
		reflect.TypeFor[appsv1.DaemonSetSpec](): {values: object{"revisionHistoryLimit": int64(10)}},
		reflect.TypeFor[appsv1.DaemonSetUpdateStrategy](): {
			values: object{"type": "RollingUpdate"},
			rules: []rule{
				when("type", "RollingUpdate", fills(object{"rollingUpdate.maxUnavailable": int64(1), "rollingUpdate.maxSurge": int64(0)})),
			},
		},
		reflect.TypeFor[appsv1.StatefulSetSpec](): {
			values: object{"replicas": int64(1), "revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady"},
			rules: []rule{fills(object{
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
				fills(object{"spec.backoffLimit": int64(math.MaxInt32)}), fills(object{"spec.backoffLimit": int64(6)})),
			whenSet("spec.podFailurePolicy",
				fills(object{"spec.podReplacementPolicy": "Failed"}), fills(object{"spec.podReplacementPolicy": "TerminatingOrFailed"})),
			fills(object{"spec.completionMode": "NonIndexed", "spec.suspend": false, "spec.manualSelector": false}),
			copies("spec.template.metadata.labels", "metadata.labels"),
		}},
		reflect.TypeFor[batchv1.PodFailurePolicyOnPodConditionsPattern](): {values: object{"status": "True"}},
		reflect.TypeFor[batchv1.CronJobSpec](): {values: object{
			"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1),
		}},

		reflect.TypeFor[autoscalingv1.HorizontalPodAutoscaler]():     {conversions: []rule{cpuTarget}},
		reflect.TypeFor[autoscalingv1.HorizontalPodAutoscalerSpec](): {values: object{"minReplicas": int64(1)}},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler]():     {conversions: []rule{dropAutoscalerAnnotations}},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerSpec](): {values: object{
			"minReplicas": int64(1),
			"metrics": []any{object{"type": "Resource", "resource": object{
				"name": "cpu", "target": object{"type": "Utilization", "averageUtilization": defaultCPUUtilization},
			}}},
		}},
		reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerBehavior](): {rules: []rule{fills(object{
			"scaleUp.stabilizationWindowSeconds": int64(0),
			"scaleUp.selectPolicy":               "Max",
			"scaleUp.policies":                   []any{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)},
			"scaleDown.selectPolicy":             "Max",
			"scaleDown.policies":                 []any{scalingPolicy("Percent", 100)},
		})}},
	}
}

func admissionDefaults() map[reflect.Type]defaults {
	policy := defaults{values: object{"failurePolicy": "Fail"}}
	match := object{"matchPolicy": "Equivalent", "namespaceSelector": object{}, "objectSelector": object{}}
	webhook := set(set(match, "failurePolicy", "Fail"), "timeoutSeconds", int64(10))
	service := defaults{values: object{"port": int64(443)}}
	return map[reflect.Type]defaults{
		reflect.TypeFor[admissionregistrationv1.MutatingAdmissionPolicySpec]():        policy,
		reflect.TypeFor[admissionregistrationv1.ValidatingAdmissionPolicySpec]():      policy,
		reflect.TypeFor[admissionregistrationv1beta1.MutatingAdmissionPolicySpec]():   policy,
		reflect.TypeFor[admissionregistrationv1beta1.ValidatingAdmissionPolicySpec](): policy,
		reflect.TypeFor[admissionregistrationv1.MatchResources]():                     {values: match},
		reflect.TypeFor[admissionregistrationv1beta1.MatchResources]():                {values: match},
		reflect.TypeFor[admissionregistrationv1.Rule]():                               {values: object{"scope": "*"}},
		reflect.TypeFor[admissionregistrationv1.ValidatingWebhook]():                  {values: webhook},
		reflect.TypeFor[admissionregistrationv1.MutatingWebhook]():                    {values: set(webhook, "reinvocationPolicy", "Never")},
		reflect.TypeFor[admissionregistrationv1.ServiceReference]():                   service,
		reflect.TypeFor[apiextensionsv1.ServiceReference]():                           service,
		reflect.TypeFor[apiregistrationv1.ServiceReference]():                         service,
	}
}

func otherDefaults() map[reflect.Type]defaults {
	deviceRequest := defaults{
		values: object{"allocationMode": "ExactCount"},
		rules:  []rule{when("allocationMode", "ExactCount", fills(object{"count": int64(1)}))},
	}
	rbacGroup := fills(object{"apiGroup": rbacv1.GroupName})
	return map[reflect.Type]defaults{
		reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](): {rules: []rule{definitionNames, storedVersions}},
		reflect.TypeFor[apiextensionsv1.CustomResourceDefinitionSpec](): {values: object{
			"conversion": object{"strategy": "None"},
		}},
		reflect.TypeFor[authenticationv1.TokenRequestSpec]():        {values: object{"expirationSeconds": int64(3600)}},
		reflect.TypeFor[certificatesv1.PodCertificateRequestSpec](): {values: object{"maxExpirationSeconds": int64(86400)}},
		reflect.TypeFor[discoveryv1.EndpointPort]():                 {values: object{"name": "", "protocol": "TCP"}},
		reflect.TypeFor[flowcontrolv1.FlowSchemaSpec]():             {values: object{"matchingPrecedence": int64(1000)}},
		reflect.TypeFor[flowcontrolv1.ExemptPriorityLevelConfiguration](): {values: object{
			"nominalConcurrencyShares": int64(0), "lendablePercent": int64(0),
		}},
		reflect.TypeFor[flowcontrolv1.LimitedPriorityLevelConfiguration](): {values: object{
			"nominalConcurrencyShares": int64(30), "lendablePercent": int64(0),
		}},
		reflect.TypeFor[flowcontrolv1.QueuingConfiguration](): {values: object{
			"handSize": int64(8), "queues": int64(64), "queueLengthLimit": int64(50),
		}},
		reflect.TypeFor[networkingv1.IngressClassParametersReference](): {values: object{"scope": "Cluster"}},
		reflect.TypeFor[networkingv1.NetworkPolicyPort]():               {values: object{"protocol": "TCP"}},
		reflect.TypeFor[networkingv1.NetworkPolicySpec](): {rules: []rule{whenSet("egress",
			fills(object{"policyTypes": []any{"Ingress", "Egress"}}), fills(object{"policyTypes": []any{"Ingress"}})),
		}},
		reflect.TypeFor[rbacv1.RoleRef]():                {values: object{"apiGroup": rbacv1.GroupName}},
		reflect.TypeFor[rbacv1.Subject]():                {rules: []rule{when("kind", "User", rbacGroup), when("kind", "Group", rbacGroup)}},
		reflect.TypeFor[resourcev1.DeviceSubRequest]():   deviceRequest,
		reflect.TypeFor[resourcev1.ExactDeviceRequest](): deviceRequest,
		reflect.TypeFor[resourcev1.DeviceToleration]():   {values: object{"operator": "Equal"}},
		reflect.TypeFor[schedulingv1.PriorityClass]():    {values: object{"preemptionPolicy": "PreemptLowerPriority"}},
	}
}

package kinds

import (
	"fmt"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// RequestType describes `request`.
func RequestType() Type { return Type{shape: shapeOf(reflect.TypeFor[admissionv1.AdmissionRequest]())} }

// Description is the documentation of a field of a Record. It may be empty.
func (t Type) Description(name string) string {
	if t.shape != nil {
		return describeField(t.shape.goType, name)
	}
	if t.schema != nil {
		return t.schema.Properties[name].Description
	}
	return ""
}

func describeField(goType reflect.Type, name string) string {
	if goType == nil || goType.Kind() != reflect.Struct {
		return ""
	}
	if documented, ok := reflect.Zero(goType).Interface().(interface{ SwaggerDoc() map[string]string }); ok && documented.SwaggerDoc()[name] != "" {
		return documented.SwaggerDoc()[name]
	}
	for f := range goType.Fields() {
		if f.Anonymous && strings.HasPrefix(f.Tag.Get("json")+",", ",") && describeField(f.Type, name) != "" {
			return describeField(f.Type, name)
		}
	}
	return ""
}

// Enum lists all the values of a String that has only a few. It is nil for any other type.
func (t Type) Enum() (allowed []string) {
	if t.shape != nil {
		return enums[t.shape.goType]
	}
	if t.Category() == String && t.schema.ValueValidation != nil {
		for _, value := range t.schema.ValueValidation.Enum {
			allowed = append(allowed, fmt.Sprint(value.Object))
		}
	}
	return allowed
}

// enums are those that policies often test. Go types do not carry their constants, so they are listed here.
var enums = map[reflect.Type][]string{
	reflect.TypeFor[corev1.AppArmorProfileType]():           {"Localhost", "RuntimeDefault", "Unconfined"},
	reflect.TypeFor[corev1.DNSPolicy]():                     {"ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"},
	reflect.TypeFor[corev1.MountPropagationMode]():          {"Bidirectional", "HostToContainer", "None"},
	reflect.TypeFor[corev1.NamespacePhase]():                {"Active", "Terminating"},
	reflect.TypeFor[corev1.NodeSelectorOperator]():          {"DoesNotExist", "Exists", "Gt", "In", "Lt", "NotIn"},
	reflect.TypeFor[corev1.PersistentVolumeAccessMode]():    {"ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"},
	reflect.TypeFor[corev1.PersistentVolumeMode]():          {"Block", "Filesystem"},
	reflect.TypeFor[corev1.PersistentVolumeReclaimPolicy](): {"Delete", "Recycle", "Retain"},
	reflect.TypeFor[corev1.PodPhase]():                      {"Failed", "Pending", "Running", "Succeeded", "Unknown"},
	reflect.TypeFor[corev1.PodQOSClass]():                   {"BestEffort", "Burstable", "Guaranteed"},
	reflect.TypeFor[corev1.ProcMountType]():                 {"Default", "Unmasked"},
	reflect.TypeFor[corev1.Protocol]():                      {"SCTP", "TCP", "UDP"},
	reflect.TypeFor[corev1.PullPolicy]():                    {"Always", "IfNotPresent", "Never"},
	reflect.TypeFor[corev1.RestartPolicy]():                 {"Always", "Never", "OnFailure"},
	reflect.TypeFor[corev1.SeccompProfileType]():            {"Localhost", "RuntimeDefault", "Unconfined"},
	reflect.TypeFor[corev1.ServiceAffinity]():               {"ClientIP", "None"},
	reflect.TypeFor[corev1.ServiceExternalTrafficPolicy]():  {"Cluster", "Local"},
	reflect.TypeFor[corev1.ServiceInternalTrafficPolicy]():  {"Cluster", "Local"},
	reflect.TypeFor[corev1.ServiceType]():                   {"ClusterIP", "ExternalName", "LoadBalancer", "NodePort"},
	reflect.TypeFor[corev1.TaintEffect]():                   {"NoExecute", "NoSchedule", "PreferNoSchedule"},
	reflect.TypeFor[corev1.TolerationOperator]():            {"Equal", "Exists", "Gt", "Lt"},
	reflect.TypeFor[corev1.UnsatisfiableConstraintAction](): {"DoNotSchedule", "ScheduleAnyway"},
	reflect.TypeFor[corev1.URIScheme]():                     {"HTTP", "HTTPS"},
	reflect.TypeFor[appsv1.DaemonSetUpdateStrategyType]():   {"OnDelete", "RollingUpdate"},
	reflect.TypeFor[appsv1.DeploymentStrategyType]():        {"Recreate", "RollingUpdate"},
	reflect.TypeFor[appsv1.PodManagementPolicyType]():       {"OrderedReady", "Parallel"},
	reflect.TypeFor[batchv1.ConcurrencyPolicy]():            {"Allow", "Forbid", "Replace"},
	reflect.TypeFor[networkingv1.PathType]():                {"Exact", "ImplementationSpecific", "Prefix"},
	reflect.TypeFor[networkingv1.PolicyType]():              {"Egress", "Ingress"},
	reflect.TypeFor[storagev1.VolumeBindingMode]():          {"Immediate", "WaitForFirstConsumer"},
}

package policies

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// webhook stands for both kinds: a validating one has the same fields but reinvocationPolicy.
type webhook = admissionregistrationv1.MutatingWebhook

// webhooksOf returns nil metadata for a nil pointer and for any other type.
func webhooksOf(config runtime.Object) (meta *metav1.ObjectMeta, hooks []webhook) {
	if mutating, _ := config.(*admissionregistrationv1.MutatingWebhookConfiguration); mutating != nil {
		return &mutating.ObjectMeta, mutating.Webhooks
	}
	validating, _ := config.(*admissionregistrationv1.ValidatingWebhookConfiguration)
	if validating == nil {
		return nil, nil
	}
	for _, h := range validating.Webhooks {
		hooks = append(hooks, webhook{
			Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
			TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions, MatchConditions: h.MatchConditions,
		})
	}
	return &validating.ObjectMeta, hooks
}

func (v *validator) webhookConfiguration(config, old runtime.Object) {
	meta, hooks := webhooksOf(config)
	_, oldHooks := webhooksOf(old)
	lenient := v.acceptOldWebhooks(hooks, oldHooks)
	v.metadata(*meta)
	names := map[string]bool{}
	for i, hook := range hooks {
		path := field.NewPath("webhooks").Index(i)
		v.webhook(path, hook, lenient)
		if repeats(names, hook.Name) && hook.Name != "" && !lenient.repeatedNames {
			v.add(field.Duplicate(path.Child("name"), hook.Name))
		}
	}
}

func (v *validator) webhook(path *field.Path, hook webhook, lenient webhookLeniency) {
	v.add(validation.IsFullyQualifiedName(path.Child("name"), hook.Name)...)
	for i, rule := range hook.Rules {
		v.rule(path.Child("rules").Index(i), rule)
	}
	v.failurePolicy(path, hook.FailurePolicy)
	v.matchPolicy(path, hook.MatchPolicy)
	v.sideEffects(path.Child("sideEffects"), hook.SideEffects, lenient.sideEffects)
	if seconds := hook.TimeoutSeconds; seconds != nil && (*seconds < 1 || *seconds > 30) {
		v.invalid(path.Child("timeoutSeconds"), *seconds, "the timeout value must be between 1 and 30 seconds")
	}
	v.selectors(path, hook.NamespaceSelector, hook.ObjectSelector, lenient.labelValues)
	v.reinvocationPolicy(path, hook.ReinvocationPolicy)
	v.clientConfig(path.Child("clientConfig"), hook.ClientConfig)
	if !lenient.conditions {
		v.conditions(path.Child("matchConditions"), hook.MatchConditions)
	}
	v.reviewVersions(path.Child("admissionReviewVersions"), hook.AdmissionReviewVersions, lenient.reviewVersions)
}

var (
	harmlessSideEffects = []admissionregistrationv1.SideEffectClass{"None", "NoneOnDryRun"}
	allSideEffects      = []admissionregistrationv1.SideEffectClass{"None", "NoneOnDryRun", "Some", "Unknown"}
)

func (v *validator) sideEffects(path *field.Path, class *admissionregistrationv1.SideEffectClass, lenient bool) {
	supported, listed := harmlessSideEffects, "None, NoneOnDryRun"
	if lenient {
		supported, listed = allSideEffects, "None, NoneOnDryRun, Some, Unknown"
	}
	if class == nil {
		v.add(field.Required(path, "must specify one of "+listed))
	}
	oneOf(v, path, class, supported...)
}

func isKnownReviewVersion(version string) bool { return version == "v1" || version == "v1beta1" }

func (v *validator) reviewVersions(path *field.Path, versions []string, lenient bool) {
	if len(versions) == 0 {
		v.add(field.Required(path, "must specify one of v1, v1beta1"))
		return
	}
	seen := map[string]bool{}
	for i, version := range versions {
		if repeats(seen, version) {
			v.invalid(path.Index(i), version, "duplicate version")
		} else {
			v.invalid(path.Index(i), version, validation.IsDNS1035Label(version)...)
		}
	}
	if !lenient && !slices.ContainsFunc(versions, isKnownReviewVersion) {
		v.invalid(path, versions, "must include at least one of v1, v1beta1")
	}
}

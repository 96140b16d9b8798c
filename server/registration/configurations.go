// Package registration derives celgate's webhook configurations from its policies, and writes them to the cluster.
//
// Bound policies claim targets (claims.go), and each replica publishes its claims as a Need (need.go).
// The targets are divided into disjoint shares (partition.go),
// and each share becomes one or two webhook entries (entries.go).
package registration

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server"
)

const (
	timeoutSeconds        = 10
	healingTimeoutSeconds = 2
	checkTimeoutSeconds   = 5
	servicePort           = 443
)

// The entry that checks policy ConfigMaps, and the path that it calls.
const (
	CheckWebhookName = "configmaps.celgate.dev"
	CheckPath        = "/configmaps"
)

// Options says where celgate runs and what it must never block.
type Options struct {
	// Name is that of both configurations and of the Service.
	Name string
	// Namespace is celgate's own, which is outside all policies.
	Namespace string
	// URL, when given, is registered instead of the Service.
	URL                string
	FailOpenNamespaces []string
	// Owner names the ClusterRole whose deletion removes both configurations.
	Owner string
}

// Configurations gives webhook configurations through which every need is met.
// Each field with a default is filled in, so that they compare equal to stored ones.
func (o Options) Configurations(needs ...Need) (*v1.ValidatingWebhookConfiguration, *v1.MutatingWebhookConfiguration) {
	caBundle := caBundleOf(needs)
	meta := metav1.ObjectMeta{Name: o.Name, Labels: map[string]string{"app.kubernetes.io/managed-by": "celgate"}}
	validating := &v1.ValidatingWebhookConfiguration{ObjectMeta: meta}
	for _, w := range o.webhooks(server.ValidatePath, caBundle, o.entries(policies.Validating, needs)) {
		validating.Webhooks = append(validating.Webhooks, v1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, SideEffects: w.SideEffects,
			TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions, MatchConditions: w.MatchConditions,
		})
	}
	return validating, &v1.MutatingWebhookConfiguration{
		ObjectMeta: *meta.DeepCopy(),
		Webhooks:   o.webhooks(server.MutatePath, caBundle, o.entries(policies.Mutating, needs)),
	}
}

// webhooks writes entries as mutating webhooks, whose fields include those of validating ones.
func (o Options) webhooks(phasePath string, caBundle []byte, entries []entry) []v1.MutatingWebhook {
	var webhooks []v1.MutatingWebhook
	counts := map[failureMode]int{}
	for _, e := range entries {
		counts[e.mode]++
		webhook := v1.MutatingWebhook{
			Name:                    fmt.Sprintf("%s-%d.%s.celgate.dev", e.mode, counts[e.mode], strings.TrimPrefix(phasePath, "/")),
			ClientConfig:            o.clientConfig(phasePath+server.AsSentSuffix, caBundle),
			Rules:                   e.rules,
			MatchPolicy:             new(v1.Exact),
			NamespaceSelector:       e.namespaces.labelSelector(),
			ObjectSelector:          &metav1.LabelSelector{},
			MatchConditions:         e.conditions,
			FailurePolicy:           new(v1.Ignore),
			TimeoutSeconds:          new(int32(timeoutSeconds)),
			ReinvocationPolicy:      new(v1.IfNeededReinvocationPolicy),
			SideEffects:             new(v1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}
		if e.converted {
			webhook.ClientConfig, webhook.MatchPolicy = o.clientConfig(phasePath+server.ConvertedSuffix, caBundle), new(v1.Equivalent)
		}
		if e.mode == failClosed {
			webhook.FailurePolicy = new(v1.Fail)
		}
		if e.mode == healing {
			webhook.TimeoutSeconds = new(int32(healingTimeoutSeconds))
		}
		if e.runsOnce {
			webhook.ReinvocationPolicy = new(v1.NeverReinvocationPolicy)
		}
		webhooks = append(webhooks, webhook)
	}
	return webhooks
}

// checkWebhook sends policy ConfigMaps to be checked. It fails open, so that they can be repaired while celgate is down.
func (o Options) checkWebhook(caBundle []byte) v1.ValidatingWebhook {
	return v1.ValidatingWebhook{
		Name:         CheckWebhookName,
		ClientConfig: o.clientConfig(CheckPath, caBundle),
		Rules: []v1.RuleWithOperations{{
			Operations: []v1.OperationType{v1.Create, v1.Update},
			Rule:       v1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}, Scope: new(v1.NamespacedScope)},
		}},
		MatchPolicy:             new(v1.Exact),
		NamespaceSelector:       selector{}.with(nameIn, o.Namespace).labelSelector(),
		ObjectSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{policies.Label: "true"}},
		FailurePolicy:           new(v1.Ignore),
		TimeoutSeconds:          new(int32(checkTimeoutSeconds)),
		SideEffects:             new(v1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// address is where kube-apiserver calls, less the path.
func address(c v1.WebhookClientConfig) string {
	if c.Service != nil {
		return c.Service.Namespace + "/" + c.Service.Name
	}
	host, _, _ := strings.Cut(strings.TrimPrefix(*c.URL, "https://"), "/")
	return host
}

func (o Options) address() string {
	return address(o.clientConfig("", nil))
}

func (o Options) clientConfig(path string, caBundle []byte) v1.WebhookClientConfig {
	if o.URL != "" {
		return v1.WebhookClientConfig{CABundle: caBundle, URL: new(strings.TrimSuffix(o.URL, "/") + path)}
	}
	return v1.WebhookClientConfig{
		CABundle: caBundle,
		Service:  &v1.ServiceReference{Namespace: o.Namespace, Name: o.Name, Path: &path, Port: new(int32(servicePort))},
	}
}

// Package registration derives celgate's webhook configurations from its policies, and writes them to the cluster.
//
// Bound policies claim targets (claims.go). The targets are divided into disjoint shares (partition.go),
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
	servicePort           = 443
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
}

// Configurations gives webhook configurations through which the policies of every demand are reached.
// Each field with a default is filled in, so that they compare equal to stored ones.
func (o Options) Configurations(caBundle []byte, demands ...Demand) (*v1.ValidatingWebhookConfiguration, *v1.MutatingWebhookConfiguration) {
	meta := metav1.ObjectMeta{Name: o.Name, Labels: map[string]string{"app.kubernetes.io/managed-by": "celgate"}}
	validating := &v1.ValidatingWebhookConfiguration{ObjectMeta: meta}
	for _, w := range o.webhooks(server.ValidatePath, caBundle, o.entries(policies.Validating, demands)) {
		validating.Webhooks = append(validating.Webhooks, v1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, SideEffects: w.SideEffects,
			TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions, MatchConditions: w.MatchConditions,
		})
	}
	return validating, &v1.MutatingWebhookConfiguration{
		ObjectMeta: *meta.DeepCopy(),
		Webhooks:   o.webhooks(server.MutatePath, caBundle, o.entries(policies.Mutating, demands)),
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

func (o Options) clientConfig(path string, caBundle []byte) v1.WebhookClientConfig {
	if o.URL != "" {
		return v1.WebhookClientConfig{CABundle: caBundle, URL: new(strings.TrimSuffix(o.URL, "/") + path)}
	}
	return v1.WebhookClientConfig{
		CABundle: caBundle,
		Service:  &v1.ServiceReference{Namespace: o.Namespace, Name: o.Name, Path: &path, Port: new(int32(servicePort))},
	}
}

// Package registration derives celgate's webhook configurations from its policies, and writes them to the cluster.
//
// Each policy has routes, the requests that can reach it (routes.go). Each replica publishes its routes as a Spec (spec.go).
// The requests are divided into disjoint shares (partition.go), and each share becomes a few webhook entries (entries.go).
// Where that would be too large, the routes are made coarser (coarsen.go).
package registration

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/celgate/celgate/policies"
)

const (
	timeoutSeconds        = 10
	healingTimeoutSeconds = 2
	checkTimeoutSeconds   = 5
	servicePort           = 443

	// maxBytes is the size up to which a configuration is kept exact. It is a third of what etcd stores.
	maxBytes = 512 << 10
)

// The paths that entries call. A phase's path alone evaluates every policy; entries add a suffix that selects them by version.
const (
	ValidatePath    = "/validate"
	MutatePath      = "/mutate"
	AsSentSuffix    = "/as-sent"
	ConvertedSuffix = "/converted"
	CheckPath       = "/configmaps"
)

// CheckWebhookName is the entry that checks policy ConfigMaps.
const CheckWebhookName = "configmaps.celgate.dev"

var phasePaths = map[policies.Phase]string{policies.Validating: ValidatePath, policies.Mutating: MutatePath}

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

// configuration is a webhook configuration of either phase. A validating one has the same fields, but for reinvocationPolicy.
type configuration = v1.MutatingWebhookConfiguration

// webhooks gives a phase's entries through which every spec is met. Each field with a default is filled in,
// so that they compare equal to stored ones.
func (o Options) webhooks(phase policies.Phase, specs []Spec) (webhooks []v1.MutatingWebhook) {
	caBundle := caBundleOf(specs)
	for routes := range routesIn(specs).coarser() {
		entries, fits := o.entries(phase, routes)
		webhooks = nil
		counts := map[failureMode]int{}
		for _, e := range entries {
			counts[e.mode]++
			webhooks = append(webhooks, o.webhook(phase, e, counts[e.mode], caBundle))
		}
		if fits && (&configuration{Webhooks: webhooks}).Size() <= maxBytes {
			break
		}
	}
	if phase == policies.Validating {
		webhooks = append(webhooks, o.checkWebhook(caBundle))
	}
	return webhooks
}

func (o Options) webhook(phase policies.Phase, e entry, number int, caBundle []byte) v1.MutatingWebhook {
	path := phasePaths[phase]
	webhook := o.openWebhook(fmt.Sprintf("%s-%d.%s.celgate.dev", e.mode, number, path[1:]), path+AsSentSuffix, timeoutSeconds, caBundle)
	webhook.Rules, webhook.MatchConditions = e.rules, e.conditions
	webhook.NamespaceSelector, webhook.ObjectSelector = e.namespaces.labelSelector(), e.objects.labelSelector()
	if e.converted {
		webhook.ClientConfig, webhook.MatchPolicy = o.clientConfig(path+ConvertedSuffix, caBundle), new(v1.Equivalent)
	}
	switch e.mode {
	case failClosed:
		webhook.FailurePolicy = new(v1.Fail)
	case healing:
		webhook.TimeoutSeconds = new(int32(healingTimeoutSeconds))
	}
	switch {
	case e.runsOnce:
		webhook.ReinvocationPolicy = new(v1.NeverReinvocationPolicy)
	case phase == policies.Mutating:
		webhook.ReinvocationPolicy = new(v1.IfNeededReinvocationPolicy)
	}
	return webhook
}

// checkWebhook sends policy ConfigMaps to be checked. It fails open, so that they can be repaired while celgate is down.
func (o Options) checkWebhook(caBundle []byte) v1.MutatingWebhook {
	webhook := o.openWebhook(CheckWebhookName, CheckPath, checkTimeoutSeconds, caBundle)
	webhook.Rules = []v1.RuleWithOperations{{
		Operations: []v1.OperationType{v1.Create, v1.Update},
		Rule:       v1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}, Scope: new(v1.NamespacedScope)},
	}}
	webhook.NamespaceSelector = selector{}.with(nameIn, o.Namespace).labelSelector()
	webhook.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{policies.Label: "true"}}
	return webhook
}

func (o Options) openWebhook(name, path string, timeout int32, caBundle []byte) v1.MutatingWebhook {
	return v1.MutatingWebhook{
		Name: name, ClientConfig: o.clientConfig(path, caBundle), MatchPolicy: new(v1.Exact),
		FailurePolicy: new(v1.Ignore), TimeoutSeconds: &timeout,
		SideEffects: new(v1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
}

// endpoint is where kube-apiserver calls.
func endpoint(c v1.WebhookClientConfig) (address, path string) {
	if c.Service != nil {
		return c.Service.Namespace + "/" + c.Service.Name, ptr.Deref(c.Service.Path, "")
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(*c.URL, "https://"), "/")
	return host, "/" + path
}

// Host is the Host header of kube-apiserver's calls.
func (o Options) Host() string {
	if o.URL != "" {
		return o.address()
	}
	return fmt.Sprintf("%s.%s.svc:%d", o.Name, o.Namespace, servicePort)
}

func (o Options) address() string {
	address, _ := endpoint(o.clientConfig("", nil))
	return address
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

package registration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/celgate/celgate/policies"
)

type name = schema.GroupVersionResource

func nameOf(group, version, resource string) name {
	return name{Group: group, Version: version, Resource: resource}
}

var (
	testOptions = Options{Name: "celgate", Namespace: "home", FailOpenNamespaces: []string{"kube-system"}}

	families = [][]name{
		{nameOf("apps", "v1", "widgets"), nameOf("apps", "v2", "widgets"), nameOf("apps", "v3", "widgets")},
		{nameOf("", "v1", "events"), nameOf("events.k8s.io", "v1", "events")},
	}
	namespaced    = slices.Concat(families[0], families[1], []name{nameOf("", "v1", "pods"), nameOf("unnamed.io", "v9", "things")})
	clusterScoped = []name{
		nameOf("", "v1", "nodes"), nameOf("", "v1", "namespaces"), nameOf("apps", "v1", "gadgets"),
		nameOf("authorization.k8s.io", "v1", "subjectaccessreviews"),
	}
	namespaceLabels = map[string]labels.Set{
		"home":        {corev1.LabelMetadataName: "home", "team": "a"},
		"kube-system": {corev1.LabelMetadataName: "kube-system", "team": "b"},
		"red":         {corev1.LabelMetadataName: "red", "team": "a"},
		"blue":        {corev1.LabelMetadataName: "blue"},
	}
)

// TestEveryMatchedRequestReachesOneEntry routes requests as kube-apiserver does, with its own matchers.
func TestEveryMatchedRequestReachesOneEntry(t *testing.T) {
	compiler := admissioncel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	requests := allRequests()
	var asSent, converted int
	for seed := range uint64(120) {
		phase := []policies.Phase{policies.Validating, policies.Mutating}[seed%2]
		allSpecs := generator{rand.New(rand.NewPCG(seed, 0))}.allSpecs(phase)
		// Most seeds try the exact routes, and the others each coarser form of them.
		forms := slices.Collect(allSpecs.routes().coarser())
		routes := forms[max(0, int(seed/2%10)-3)]
		webhooks := testOptions.webhooks(phase, []Spec{testOptions.PolicySpec(routes)})
		if !(Registered{&testOptions, [2]*configuration{{Webhooks: webhooks}}}).Coverage().Covers(allSpecs.routes()) {
			t.Fatalf("seed %d: the entries are not seen to cover their policies", seed)
		}
		hooks := hooksOf(t, phase, webhooks)
		for _, request := range requests {
			reached := map[name][]webhook.WebhookAccessor{}
			for _, hook := range hooks {
				if to, called := calls(t, hook, request, compiler); called {
					reached[to] = append(reached[to], hook)
				}
			}
			specs := specsOf(allSpecs, request)
			if fault := judge(request, specs, reached); fault != "" {
				t.Fatalf("seed %d: %s %v/%s in %q by %s: %s", seed, request.GetOperation(), request.GetResource(), request.GetSubresource(), request.GetNamespace(), request.GetUserInfo().GetName(), fault)
			}
			for to := range specs {
				if to == request.GetResource() {
					asSent++
				} else {
					converted++
				}
			}
		}
	}
	if asSent < 1000 || converted < 100 {
		t.Errorf("the generator is too weak: %d requests matched as sent and %d converted", asSent, converted)
	}
}

// spec is what the policies that match a request in one version ask for.
type spec struct{ closed, once bool }

func judge(request admission.Attributes, specs map[name]spec, reached map[name][]webhook.WebhookAccessor) string {
	resource := request.GetResource().Resource
	if request.GetNamespace() == "home" || resource == "subjectaccessreviews" {
		if len(reached) > 0 {
			return "an exempt request reaches celgate"
		}
		return ""
	}
	heals := request.GetNamespace() == "kube-system" || request.GetUserInfo().GetName() == user.APIServerUser ||
		(resource == "events" && request.GetSubresource() == "") || (resource == "nodes" && request.GetSubresource() != "proxy")
	for to, hooks := range reached {
		hook := hooks[0]
		mutating, _ := hook.GetMutatingWebhook()
		isMutating := mutating.ReinvocationPolicy != nil
		closed := *hook.GetFailurePolicy() == v1.Fail
		switch {
		case len(hooks) > 1:
			return fmt.Sprintf("reaches both %s and %s", hook.GetName(), hooks[1].GetName())
		case strings.HasSuffix(*hook.GetClientConfig().Service.Path, "/as-sent") != (to == request.GetResource()):
			return hook.GetName() + " has the wrong path"
		case heals && (closed || *hook.GetTimeoutSeconds() > 2):
			return hook.GetName() + " can block healing"
		case !heals && specs[to].closed && !closed:
			return hook.GetName() + " fails open"
		case isMutating && request.GetOperation() == admission.Delete:
			return hook.GetName() + " mutates a DELETE"
		case specs[to].once && *mutating.ReinvocationPolicy != v1.NeverReinvocationPolicy:
			return hook.GetName() + " reinvokes a Never policy"
		}
	}
	for to := range specs {
		if len(reached[to]) == 0 {
			return fmt.Sprintf("reaches no entry as %v", to)
		}
	}
	return ""
}

func specsOf(allSpecs allSpecs, request admission.Attributes) map[name]spec {
	specs := map[name]spec{}
	for _, policy := range allSpecs.policies {
		mutating := policy.Phase == policies.Mutating
		to, matched := matches(policy.Match, request)
		if !matched || (mutating && request.GetOperation() == admission.Delete) {
			continue
		}
		broken := policy.ParamKind != nil && allSpecs.unserved == *policy.ParamKind
		for _, binding := range allSpecs.bindings {
			if _, bound := matches(binding.Match, request); binding.PolicyName == policy.Name && (bound || broken) {
				denies := mutating || policy.ParamKind != nil || binding.Actions[0] == v1.Deny
				specs[to] = spec{
					closed: specs[to].closed || (denies && policy.FailurePolicy == v1.Fail),
					once:   specs[to].once || (mutating && policy.ReinvocationPolicy == v1.NeverReinvocationPolicy),
				}
			}
		}
	}
	return specs
}

func matches(match *v1.MatchResources, request admission.Attributes) (name, bool) {
	if match == nil {
		return request.GetResource(), true
	}
	if _, excluded := pickVersion(match.ExcludeResourceRules, *match.MatchPolicy, request); excluded || !selects(match.NamespaceSelector, request) {
		return name{}, false
	}
	if len(match.ResourceRules) == 0 {
		return request.GetResource(), true
	}
	return pickVersion(match.ResourceRules, *match.MatchPolicy, request)
}

func calls(t *testing.T, hook webhook.WebhookAccessor, request admission.Attributes, compiler admissioncel.ConditionCompiler) (name, bool) {
	var named []v1.NamedRuleWithOperations
	for _, rule := range hook.GetRules() {
		named = append(named, v1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	to, matched := pickVersion(named, *hook.GetMatchPolicy(), request)
	if !matched || !selects(hook.GetNamespaceSelector(), request) {
		return name{}, false
	}
	if len(hook.GetMatchConditions()) == 0 {
		return to, true
	}
	result := hook.GetCompiledMatcher(compiler).Match(context.Background(), &admission.VersionedAttributes{Attributes: request}, nil, nil)
	if result.Error != nil {
		t.Fatalf("%v: %v", hook.GetMatchConditions(), result.Error)
	}
	return to, result.Matches
}

type renamed struct {
	admission.Attributes
	name name
}

func (r renamed) GetResource() name { return r.name }

// pickVersion tries every rule as sent, and then each against the equivalents.
func pickVersion(named []v1.NamedRuleWithOperations, policy v1.MatchPolicyType, request admission.Attributes) (name, bool) {
	rounds := [][]name{{request.GetResource()}}
	for _, family := range families {
		if policy == v1.Equivalent && slices.Contains(family, request.GetResource()) {
			rounds = append(rounds, family)
		}
	}
	for _, names := range rounds {
		for _, rule := range named {
			for _, to := range names {
				matcher := rules.Matcher{Rule: rule.RuleWithOperations, Attr: renamed{request, to}}
				if matcher.Matches() && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, request.GetName())) {
					return to, true
				}
			}
		}
	}
	return name{}, false
}

func selects(selector *metav1.LabelSelector, request admission.Attributes) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		panic(err)
	}
	return request.GetNamespace() == "" || parsed.Matches(namespaceLabels[request.GetNamespace()])
}

func validate(t *testing.T, webhooks []v1.MutatingWebhook) {
	t.Helper()
	stored := (&configuration{ObjectMeta: metav1.ObjectMeta{Name: "celgate"}, Webhooks: webhooks}).DeepCopy()
	for i := range stored.Webhooks {
		stored.Webhooks[i].ReinvocationPolicy = new(v1.NeverReinvocationPolicy)
	}
	stored.SetGroupVersionKind(v1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"))
	text, err := json.Marshal(stored)
	if err := errors.Join(err, new(policies.Loader).Load([]policies.Source{{Data: text}}).Err()); err != nil {
		t.Fatal(err)
	}
}

func hooksOf(t *testing.T, phase policies.Phase, webhooks []v1.MutatingWebhook) (hooks []webhook.WebhookAccessor) {
	validate(t, webhooks)
	for _, w := range webhooks {
		if w.Name != CheckWebhookName {
			hooks = append(hooks, webhook.NewMutatingWebhookAccessor(w.Name, "celgate", &w))
		}
		if (w.ReinvocationPolicy != nil) != (phase == policies.Mutating) {
			t.Fatal("entries in the wrong phase")
		}
	}
	return hooks
}

func allRequests() []admission.Attributes {
	var requests []admission.Attributes
	for _, resource := range slices.Concat(namespaced, clusterScoped) {
		namespaces := []string{""}
		if slices.Contains(namespaced, resource) || resource.Resource == "namespaces" {
			namespaces = []string{"home", "kube-system", "red", "blue"}
		}
		subresources := []string{"", "status", "proxy"}
		if resource.Resource == "subjectaccessreviews" {
			subresources = []string{""}
		}
		for _, namespace := range namespaces {
			for _, subresource := range subresources {
				for _, operation := range []v1.OperationType{v1.Create, v1.Update, v1.Delete, v1.Connect} {
					sender := &user.DefaultInfo{}
					if resource.Resource == "namespaces" && operation != v1.Connect && len(requests)%3 == 0 {
						sender.Name = user.APIServerUser
					}
					requests = append(requests, admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, namespace, "this",
						resource, subresource, admission.Operation(operation), nil, false, sender))
				}
			}
		}
	}
	return requests
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T {
	return choices[g.IntN(len(choices))]
}

func (g generator) allSpecs(phase policies.Phase) allSpecs {
	good, broken := v1.ParamKind{APIVersion: "v1", Kind: "Good"}, v1.ParamKind{APIVersion: "v1", Kind: "Broken"}
	allSpecs := allSpecs{unserved: broken}
	for i := range 1 + g.IntN(6) {
		policy := &policies.Policy{
			Phase: phase, Name: fmt.Sprint("policy-", i), Match: g.match(1 + g.IntN(3)),
			ParamKind:          pick(g, nil, nil, nil, &good, &broken),
			FailurePolicy:      pick(g, v1.Fail, v1.Ignore),
			ReinvocationPolicy: pick(g, v1.NeverReinvocationPolicy, v1.IfNeededReinvocationPolicy),
		}
		allSpecs.policies = append(allSpecs.policies, policy)
		for range pick(g, 0, 1, 1, 1, 2) {
			allSpecs.bindings = append(allSpecs.bindings, &policies.Binding{
				Phase: phase, PolicyName: policy.Name, Match: pick(g, nil, g.match(0), g.match(2)),
				Actions: []v1.ValidationAction{pick(g, v1.Deny, v1.Warn)},
			})
		}
	}
	return allSpecs
}

func (g generator) match(ruleCount int) *v1.MatchResources {
	match := &v1.MatchResources{
		MatchPolicy:          new(pick(g, v1.Exact, v1.Equivalent, v1.Equivalent)),
		NamespaceSelector:    &metav1.LabelSelector{MatchLabels: pick(g, nil, nil, nil, map[string]string{"team": "a"})},
		ResourceRules:        g.rules(ruleCount),
		ExcludeResourceRules: g.rules(pick(g, 0, 0, 1)),
	}
	for range pick(g, 0, 0, 1, 2) {
		match.NamespaceSelector.MatchExpressions = append(match.NamespaceSelector.MatchExpressions, pick(g,
			metav1.LabelSelectorRequirement{Key: "team", Operator: pick(g, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)},
			metav1.LabelSelectorRequirement{Key: "team", Operator: pick(g, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), Values: []string{pick(g, "a", "b")}},
			metav1.LabelSelectorRequirement{
				Key: corev1.LabelMetadataName, Operator: pick(g, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn),
				Values: []string{pick(g, "red", "blue"), pick(g, "red", "home", "kube-system")},
			}))
	}
	return match
}

func (g generator) rules(count int) []v1.NamedRuleWithOperations {
	var named []v1.NamedRuleWithOperations
	for range count {
		resource := pick(g, slices.Concat(namespaced, clusterScoped)...)
		named = append(named, v1.NamedRuleWithOperations{
			ResourceNames: pick(g, nil, nil, nil, nil, []string{"this"}, []string{"that"}),
			RuleWithOperations: v1.RuleWithOperations{
				Operations: pick(g, []v1.OperationType{v1.OperationAll}, []v1.OperationType{v1.Create}, []v1.OperationType{v1.Create, v1.Update}),
				Rule: v1.Rule{
					APIGroups:   []string{pick(g, resource.Group, resource.Group, "*")},
					APIVersions: []string{pick(g, resource.Version, resource.Version, "*")},
					Resources:   []string{pick(g, resource.Resource, resource.Resource, "*") + pick(g, "", "", "/", "/*", "/status")},
					Scope:       new(pick(g, v1.AllScopes, v1.AllScopes, v1.NamespacedScope, v1.ClusterScope)),
				},
			},
		})
	}
	return named
}

package registration

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// bound is a policy on creating one resource, and its binding.
type bound struct {
	group, version, resource string
	action                   v1.ValidationAction
	namespace                string
	edit                     func(*policies.Policy)
}

// allSpecs is some policies, and the param kind that the cluster lacks.
type allSpecs struct {
	policies []*policies.Policy
	bindings []*policies.Binding
	unserved v1.ParamKind
}

func (d allSpecs) routes() Routes {
	var all []Routes
	for _, p := range policies.NewSet(d.policies, d.bindings, nil).Policies {
		all = append(all, RoutesOf(p, Conditions{Versions: kinds.Builtin(), Unserved: p.ParamKind != nil && *p.ParamKind == d.unserved}))
	}
	return Join(all...)
}

func allSpecsOf(phase policies.Phase, all ...bound) (allSpecs allSpecs) {
	for i, b := range all {
		rule := v1.RuleWithOperations{
			Operations: []v1.OperationType{v1.Create},
			Rule:       v1.Rule{APIGroups: []string{b.group}, APIVersions: []string{b.version}, Resources: []string{b.resource}},
		}
		policy := &policies.Policy{
			Phase: phase, Name: fmt.Sprint(i), FailurePolicy: v1.Fail, ReinvocationPolicy: v1.IfNeededReinvocationPolicy,
			Match: &v1.MatchResources{MatchPolicy: new(v1.Equivalent), ResourceRules: []v1.NamedRuleWithOperations{{RuleWithOperations: rule}}},
		}
		if b.edit != nil {
			b.edit(policy)
		}
		binding := &policies.Binding{Phase: phase, PolicyName: policy.Name, Actions: []v1.ValidationAction{b.action}}
		if b.namespace != "" {
			binding.Match = &v1.MatchResources{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{nameIn.key: b.namespace}}}
		}
		allSpecs.policies, allSpecs.bindings = append(allSpecs.policies, policy), append(allSpecs.bindings, binding)
	}
	return allSpecs
}

// published gives the demands as the leader gets them from other replicas.
func published(allSpecss ...allSpecs) []Spec {
	var specs []Spec
	for _, allSpecs := range allSpecss {
		specs = append(specs, testOptions.PolicySpec(allSpecs.routes()))
	}
	specs, err := DecodeSpecs(EncodeSpecs(specs))
	if err != nil {
		panic(err)
	}
	return specs
}

func describe(e entry) string {
	words := []string{string(e.mode)}
	if e.converted {
		words = append(words, "converted")
	}
	if e.runsOnce {
		words = append(words, "once")
	}
	for _, rule := range e.rules {
		words = append(words, fmt.Sprint(rule.APIVersions, rule.Resources))
	}
	words = append(words, strings.ReplaceAll(metav1.FormatLabelSelector(e.namespaces.labelSelector()), nameIn.key+" ", ""))
	if len(e.objects) > 0 {
		words = append(words, "objects "+metav1.FormatLabelSelector(e.objects.labelSelector()))
	}
	for _, condition := range e.conditions {
		words = append(words, "if "+condition.Name)
	}
	return strings.Join(words, " ")
}

// The property test shows that entries are wide and strict enough. These show that they are no more so than needed.
func TestEntriesAskNoMoreThanNeeded(t *testing.T) {
	const workloads = "[v1] [replicationcontrollers] [v1] [daemonsets deployments replicasets statefulsets] " +
		"[*] [advancedcronjobs broadcastjobs clonesets daemonsets statefulsets uniteddeployments] [*] [rollouts] [v1] [cronjobs jobs] [*] [scaledjobs] [*] [configurations services]"
	pods := func(action v1.ValidationAction, namespace string, edit func(*policies.Policy)) bound {
		return bound{"", "v1", "pods", action, namespace, edit}
	}
	labelled := func(p *policies.Policy) {
		p.Match.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	}
	tests := map[string]struct {
		allSpecs allSpecs
		want     []string
	}{
		"no policy, no entry": {},
		"policies share an entry, with no condition": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "", nil), pods(v1.Warn, "", nil), bound{"apps", "v1", "deployments", v1.Deny, "", nil}),
			[]string{"fail-closed [v1] [pods] [v1] [deployments] notin (home,kube-system)", "healing [v1] [pods] [v1] [deployments] in (kube-system)"},
		},
		"what kube-apiserver may write has a healing entry for it": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "red", nil), bound{"", "v1", "secrets", v1.Deny, "red", nil}),
			[]string{
				"fail-closed [v1] [pods] in (red),notin (home)",
				"fail-closed [v1] [secrets] in (red),notin (home) if not-by-the-control-plane", "healing [v1] [secrets] in (red),notin (home) if by-the-control-plane",
			},
		},
		"an object selector is passed on": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "red", labelled)),
			[]string{"fail-closed [v1] [pods] in (red),notin (home) objects app in (web)"},
		},
		"but not to workloads, whose labels are not their Pods'": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "red", func(p *policies.Policy) {
				labelled(p)
				p.Annotations = map[string]string{"celgate.dev/pod-templates": "true"}
			})),
			[]string{
				"fail-closed [v1] [pods] in (red),notin (home) objects app in (web)",
				"fail-closed " + workloads + " in (red),notin (home)",
			},
		},
		"a resource that no request has gets no entry": {allSpecs: allSpecsOf(policies.Validating, bound{"", "v1", "/", v1.Deny, "red", nil})},
		"bindings' namespaces are joined": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "red", nil), pods(v1.Deny, "blue", nil)),
			[]string{"fail-closed [v1] [pods] in (blue,red),notin (home)"},
		},
		"what cannot deny fails open": {
			allSpecsOf(policies.Validating, pods(v1.Warn, "red", nil), pods(v1.Deny, "red", func(p *policies.Policy) { p.FailurePolicy = v1.Ignore })),
			[]string{"fail-open [v1] [pods] in (red),notin (home)"},
		},
		"an audit annotation can deny under Audit": {
			allSpecsOf(policies.Validating, pods(v1.Audit, "red", func(p *policies.Policy) { p.AuditAnnotations = make([]policies.AuditAnnotation, 1) })),
			[]string{"fail-closed [v1] [pods] in (red),notin (home)"},
		},
		"an observing policy fails open": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "red", func(p *policies.Policy) { p.Annotations = map[string]string{"celgate.dev/observe": "true"} })),
			[]string{"fail-open [v1] [pods] in (red),notin (home)"},
		},
		"a policy on Pod templates gets the workloads": {
			allSpecsOf(policies.Validating, pods(v1.Deny, "red", func(p *policies.Policy) { p.Annotations = map[string]string{"celgate.dev/pod-templates": "true"} })),
			[]string{"fail-closed [v1] [pods] " + workloads + " in (red),notin (home)"},
		},
		"nodes heal in one entry": {
			allSpecsOf(policies.Validating, bound{"", "v1", "nodes", v1.Deny, "", nil}),
			[]string{"healing [v1] [nodes] notin (home)"},
		},
		"only the wildcard's entry has a condition": {
			allSpecsOf(policies.Validating, bound{"apps", "*", "*", v1.Warn, "red", nil}, bound{"apps", "v1", "deployments", v1.Deny, "red", nil}),
			[]string{"fail-open [*] [*] in (red),notin (home) if not-taken-elsewhere-1", "fail-closed [v1] [deployments] in (red),notin (home)"},
		},
		"a named version is converted to": {
			allSpecsOf(policies.Validating, bound{"apps", "v2", "widgets", v1.Deny, "red", nil}),
			[]string{"fail-closed [v2] [widgets] in (red),notin (home)", "fail-closed converted [v2] [widgets] in (red),notin (home) if sent-in-another-version"},
		},
		"an Exact policy is not": {
			allSpecsOf(policies.Validating, bound{"apps", "v2", "widgets", v1.Deny, "red", func(p *policies.Policy) { p.Match.MatchPolicy = new(v1.Exact) }}),
			[]string{"fail-closed [v2] [widgets] in (red),notin (home)"},
		},
		"a Never policy holds back only its own resource": {
			allSpecsOf(policies.Mutating, pods("", "red", nil), bound{"batch", "v1", "jobs", "", "red", func(p *policies.Policy) { p.ReinvocationPolicy = v1.NeverReinvocationPolicy }}),
			[]string{"fail-closed [v1] [pods] in (red),notin (home)", "fail-closed once [v1] [jobs] in (red),notin (home)"},
		},
	}
	for title, test := range tests {
		t.Run(title, func(t *testing.T) {
			var got []string
			for _, phase := range []policies.Phase{policies.Validating, policies.Mutating} {
				entries, _ := testOptions.entries(phase, routesIn(published(test.allSpecs)))
				for _, e := range entries {
					got = append(got, describe(e))
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTwoDemandsAreBothServed(t *testing.T) {
	old := allSpecsOf(policies.Validating, bound{"", "v1", "pods", v1.Deny, "red", nil})
	next := allSpecsOf(policies.Validating, bound{"", "v1", "pods", v1.Warn, "blue", nil})
	entries, _ := testOptions.entries(policies.Validating, routesIn(published(old, next)))
	if want := "fail-closed [v1] [pods] in (blue,red),notin (home)"; len(entries) != 1 || describe(entries[0]) != want {
		t.Errorf("got %v, want %s", entries, want)
	}
}

// Each of these once made a configuration that no server would store.
func TestEverythingFits(t *testing.T) {
	many := func(n int, one func(i int) bound) (all []bound) {
		for i := range n {
			all = append(all, one(i))
		}
		return all
	}
	custom := func(group, resource int) bound {
		return bound{fmt.Sprintf("service%d.example.com", group), "v1", fmt.Sprintf("somecloudresource%ds", resource), v1.Deny, "", nil}
	}
	random := rand.New(rand.NewPCG(1, 1))
	tests := map[string]struct {
		policies []bound
		exact    bool // No entry that fails closed has a wildcard.
	}{
		"600 selectors": {many(600, func(i int) bound {
			b := custom(i, 0)
			b.namespace = fmt.Sprint("team-", i)
			return b
		}), true},
		"20,000 namespaces":                 {many(20_000, func(int) bound { return bound{"", "v1", "pods", v1.Deny, fmt.Sprint("preview-", random.Uint64()), nil} }), true},
		"a wildcard beside 200 resources":   {append(many(200, func(i int) bound { return custom(i/20, i) }), bound{"*", "*", "*", v1.Warn, "", nil}), true},
		"a wildcard beside 5,000 resources": {append(many(5000, func(i int) bound { return custom(i/50, i) }), bound{"*", "*", "*", v1.Warn, "", nil}), false},
		"wildcards that cross": {append(many(300, func(i int) bound { return bound{"*", "*", fmt.Sprint("thing", i), v1.Deny, "", nil} }),
			many(300, func(i int) bound { return bound{fmt.Sprintf("g%d.example.com", i), "*", "*", v1.Warn, "", nil} })...), false},
	}
	authorities := []Spec{{ID: "a", Authorities: []string{strings.Repeat("a", maxBundleBytes)}}, {ID: "b", Authorities: []string{strings.Repeat("b", maxBundleBytes)}}}
	for title, test := range tests {
		allSpecs := allSpecsOf(policies.Validating, test.policies...)
		specs := published(allSpecs)
		stored := &configuration{ObjectMeta: metav1.ObjectMeta{Name: "celgate"}, Webhooks: testOptions.webhooks(policies.Validating, append(specs, authorities...))}
		if size := len(EncodeSpecs(specs)); size > maxSpecBytes || len(stored.Webhooks) > 40 || stored.Size() > storableBytes {
			t.Errorf("%s: a need of %d bytes, and %d entries of %d bytes", title, size, len(stored.Webhooks), stored.Size())
		}
		if !(Registered{&testOptions, [2]*configuration{stored}}).Coverage().Covers(allSpecs.routes()) {
			t.Errorf("%s: the entries do not cover the policies", title)
		}
		for _, w := range stored.Webhooks {
			if test.exact && *w.FailurePolicy == v1.Fail && slices.ContainsFunc(w.Rules, func(r v1.RuleWithOperations) bool { return r.Resources[0] == "*" }) {
				t.Errorf("%s: %s has a wildcard", title, w.Name)
			}
		}
		validate(t, stored.Webhooks)
	}
}

func TestALargeBundleIsCutToTheIssuers(t *testing.T) {
	own, _, err := cert.GenerateSelfSignedCertKey("celgate", nil, nil)
	other, _, otherErr := cert.GenerateSelfSignedCertKey("other", nil, nil)
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	small, large := testOptions.TrustSpec(slices.Concat(other, own), own), testOptions.TrustSpec(slices.Concat(bytes.Repeat(other, 100), own), own)
	if len(small.Authorities) != 4 || large.ID != testOptions.TrustSpec(own, own).ID {
		t.Errorf("kept %d authorities of a small bundle, and %d of a large one", len(small.Authorities), len(large.Authorities))
	}
}

package registration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/celgate/celgate/policies"
)

// bound is a policy on creating one resource, and its binding.
type bound struct {
	group, version, resource string
	action                   v1.ValidationAction
	namespace                string
	edit                     func(*policies.Policy)
}

func demandOf(phase policies.Phase, all ...bound) Demand {
	demand := Demand{Families: families}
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
		demand.Set.Policies, demand.Set.Bindings = append(demand.Set.Policies, policy), append(demand.Set.Bindings, binding)
	}
	return demand
}

// published gives the demands as the leader gets them from other replicas.
func published(demands ...Demand) []Need {
	var needs []Need
	for _, demand := range demands {
		needs = append(needs, testOptions.PolicyNeed(demand))
	}
	needs, err := DecodeNeeds(EncodeNeeds(needs))
	if err != nil {
		panic(err)
	}
	return needs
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
	for _, condition := range e.conditions {
		words = append(words, "if "+condition.Name)
	}
	return strings.Join(words, " ")
}

// The property test shows that entries are wide and strict enough. These show that they are no more so than needed.
func TestEntriesAskNoMoreThanNeeded(t *testing.T) {
	pods := func(action v1.ValidationAction, namespace string, edit func(*policies.Policy)) bound {
		return bound{"", "v1", "pods", action, namespace, edit}
	}
	tests := map[string]struct {
		demand Demand
		want   []string
	}{
		"no policy, no entry": {},
		"policies share an entry, with no condition": {
			demandOf(policies.Validating, pods(v1.Deny, "", nil), pods(v1.Warn, "", nil), bound{"", "v1", "secrets", v1.Deny, "", nil}),
			[]string{"fail-closed [v1] [pods secrets] notin (home,kube-system)", "healing [v1] [pods secrets] in (kube-system)"},
		},
		"bindings' namespaces are joined": {
			demandOf(policies.Validating, pods(v1.Deny, "red", nil), pods(v1.Deny, "blue", nil)),
			[]string{"fail-closed [v1] [pods] in (blue,red),notin (home)"},
		},
		"what cannot deny fails open": {
			demandOf(policies.Validating, pods(v1.Warn, "red", nil), pods(v1.Deny, "red", func(p *policies.Policy) { p.FailurePolicy = v1.Ignore })),
			[]string{"fail-open [v1] [pods] in (red),notin (home)"},
		},
		"an audit annotation can deny under Audit": {
			demandOf(policies.Validating, pods(v1.Audit, "red", func(p *policies.Policy) { p.AuditAnnotations = make([]policies.AuditAnnotation, 1) })),
			[]string{"fail-closed [v1] [pods] in (red),notin (home)"},
		},
		"an observing policy fails open": {
			demandOf(policies.Validating, pods(v1.Deny, "red", func(p *policies.Policy) { p.Annotations = map[string]string{"celgate.dev/observe": "true"} })),
			[]string{"fail-open [v1] [pods] in (red),notin (home)"},
		},
		"a policy on Pod templates gets the workloads": {
			demandOf(policies.Validating, pods(v1.Deny, "red", func(p *policies.Policy) { p.Annotations = map[string]string{"celgate.dev/pod-templates": "true"} })),
			[]string{"fail-closed [v1] [pods] [v1] [replicationcontrollers] [v1] [daemonsets deployments replicasets statefulsets] [v1] [cronjobs jobs] in (red),notin (home)"},
		},
		"nodes heal in one entry": {
			demandOf(policies.Validating, bound{"", "v1", "nodes", v1.Deny, "", nil}),
			[]string{"healing [v1] [nodes] notin (home)"},
		},
		"only the wildcard's entry has a condition": {
			demandOf(policies.Validating, bound{"apps", "*", "*", v1.Warn, "red", nil}, bound{"apps", "v1", "gadgets", v1.Deny, "red", nil}),
			[]string{"fail-open [*] [*] in (red),notin (home) if not-taken-elsewhere-1", "fail-closed [v1] [gadgets] in (red),notin (home)"},
		},
		"a named version is converted to": {
			demandOf(policies.Validating, bound{"apps", "v2", "widgets", v1.Deny, "red", nil}),
			[]string{"fail-closed [v2] [widgets] in (red),notin (home)", "fail-closed converted [v2] [widgets] in (red),notin (home) if sent-in-another-version"},
		},
		"an Exact policy is not": {
			demandOf(policies.Validating, bound{"apps", "v2", "widgets", v1.Deny, "red", func(p *policies.Policy) { p.Match.MatchPolicy = new(v1.Exact) }}),
			[]string{"fail-closed [v2] [widgets] in (red),notin (home)"},
		},
		"a Never policy holds back only its own resource": {
			demandOf(policies.Mutating, pods("", "red", nil), bound{"", "v1", "secrets", "", "red", func(p *policies.Policy) { p.ReinvocationPolicy = v1.NeverReinvocationPolicy }}),
			[]string{"fail-closed [v1] [pods] in (red),notin (home)", "fail-closed once [v1] [secrets] in (red),notin (home)"},
		},
	}
	for title, test := range tests {
		t.Run(title, func(t *testing.T) {
			var got []string
			for _, phase := range []policies.Phase{policies.Validating, policies.Mutating} {
				for _, e := range testOptions.entries(phase, published(test.demand)) {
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
	old := demandOf(policies.Validating, bound{"", "v1", "pods", v1.Deny, "red", nil})
	next := demandOf(policies.Validating, bound{"", "v1", "pods", v1.Warn, "blue", nil})
	entries := testOptions.entries(policies.Validating, published(old, next))
	if want := "fail-closed [v1] [pods] in (blue,red),notin (home)"; len(entries) != 1 || describe(entries[0]) != want {
		t.Errorf("got %v, want %s", entries, want)
	}
}

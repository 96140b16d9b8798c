package engine

import (
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// A Pod names only its ReplicaSet or Job, so an exception for a Deployment or CronJob knows its Pods by that name.
// Anyone who may create a ReplicaSet or Job can choose such a name. So when someone other than the controller does,
// the Pod template is judged by the policies that the exception would spare it, whether or not they judge templates.

// LookalikeRules gives the requests that must be validated so that nobody can borrow the exceptions that name a policy.
func LookalikeRules(policy *policies.Policy, exceptions []*policies.Exception) (rules []admissionregistrationv1.NamedRuleWithOperations) {
	for _, w := range kinds.Workloads {
		if w.Child != nil && slices.ContainsFunc(exceptions, func(e *policies.Exception) bool {
			return e.Match != nil && slices.ContainsFunc(e.Match.ResourceRules, namesOnly(w)) && policy.MatchesPodCreation()
		}) {
			rules = append(rules, writesOf(w.Child))
		}
	}
	return rules
}

// namesOnly tells a rule for the creation of a workload from one that takes its Pods anyway.
func namesOnly(w *kinds.Workload) func(admissionregistrationv1.NamedRuleWithOperations) bool {
	creation := Shape{Operation: string(admission.Create), namespaced: true}
	return func(rule admissionregistrationv1.NamedRuleWithOperations) bool {
		return ruleMatches(rule, creation.attributes(w.GroupVersionResource())) && (len(rule.ResourceNames) > 0 || !ruleMatches(rule, creation.attributes(podResource)))
	}
}

func hasLookalikes(p boundPolicy) bool { return LookalikeRules(p.Policy, p.exceptions) != nil }

// refuseBorrowing adds the failures that the Pod would be spared only for the name of its ReplicaSet or Job.
func (t *podTemplate) refuseBorrowing(parent owner) error {
	pod, err := t.judge(&t.engine.excepted)
	if err != nil {
		return err
	}
	for _, f := range pod.Failures {
		if f.borrows != nil {
			f.Message = fmt.Sprintf("%s%s (exception %s is for the %s %s, which did not make this %s: give it another name)",
				inTemplate, f.Message, f.borrows.Name, parent.workload.Kind, parent.name, t.workload.Kind)
			t.outer.failures = append(t.outer.failures, f)
		}
	}
	return nil
}

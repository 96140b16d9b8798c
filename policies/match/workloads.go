package match

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// PodCreation is the request that a Pod template stands for.
var PodCreation = Target{Version: "v1", Resource: "pods", Operation: v1.Create, Scope: v1.NamespacedScope}

// templateWorkloads are the kinds whose Pod templates a policy judges.
func templateWorkloads(policy *policies.Joined) []*kinds.Workload {
	if policy.PodTemplates() {
		return kinds.Workloads
	}
	return Lookalikes(policy)
}

// Lookalikes are the kinds whose Pods could borrow one of the policy's exceptions by their owner's name alone:
// a ReplicaSet that is named like one of a Deployment's, or a Job like one of a CronJob's.
func Lookalikes(policy *policies.Joined) (all []*kinds.Workload) {
	for _, w := range kinds.Workloads {
		names := func(e *policies.Exception) bool {
			return e.Match != nil && slices.ContainsFunc(e.Match.ResourceRules, func(rule v1.NamedRuleWithOperations) bool {
				return namesOnly(rule, w.GroupVersionResource())
			})
		}
		if w.Child != nil && slices.ContainsFunc(policy.Exceptions, names) && policy.MatchesPodCreation() {
			all = append(all, w.Child)
		}
	}
	return all
}

// namesOnly tells a rule for the creation of a workload from one that takes its Pods anyway.
func namesOnly(rule v1.NamedRuleWithOperations, workload schema.GroupVersionResource) bool {
	targets := NewSet(TargetsOf(rule.RuleWithOperations))
	return targets.Covers(PodCreation.At(workload)) && (len(rule.ResourceNames) > 0 || !targets.Covers(PodCreation))
}

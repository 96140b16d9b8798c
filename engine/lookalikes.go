package engine

import (
	"fmt"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/match"
)

// A Pod names only its ReplicaSet or Job, so an exception for a Deployment or CronJob knows its Pods by that name.
// Anyone who may create a ReplicaSet or Job can choose such a name. So when someone other than the controller does,
// the Pod template is judged by the policies that the exception would spare it, whether or not they judge templates.

func hasLookalikes(p *policies.Joined) bool { return match.Lookalikes(p) != nil }

// refuseBorrowing adds the failures that the Pod would be spared only for the name of its ReplicaSet or Job.
func (t *podTemplate) refuseBorrowing(parent owner) error {
	pod, err := t.judge(&t.engine.excepted)
	if err != nil {
		return err
	}
	for _, f := range pod.Failures {
		if f.borrows != nil {
			f.message = fmt.Sprintf("%s%s (exception %s is for the %s %s, which did not make this %s: give it another name)",
				inTemplate, f.message, f.borrows.Name, parent.workload.Kind, parent.name, t.workload.Kind)
			t.decision.Failures = append(t.decision.Failures, f)
		}
	}
	return nil
}

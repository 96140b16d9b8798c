package lint

import (
	"fmt"
	"slices"
	"time"

	"github.com/celgate/celgate/policies"
)

// adviseOnExceptions finds those that excuse nothing, and so only mislead their readers.
func adviseOnExceptions(set policies.Set, complete bool) (all []advice) {
	var names []string
	for _, policy := range set.Policies {
		names = append(names, policy.Name)
	}
	for _, e := range set.Exceptions {
		add := func(rule string, a advice) {
			a.rule, a.subject = rule, e
			all = append(all, a)
		}
		if e.Expired(time.Now()) {
			add("expired-exception", adviceAt(wholeField("spec.expires"), "it expired on %s and excuses nothing; remove it, or give it more time", e.Expires.Format(time.DateOnly)))
		}
		for i, name := range e.PolicyNames {
			if e.Containers != nil && set.HasName(name) && set.Find(policies.ID{Phase: policies.Validating, Name: name}) == nil {
				add("never-matches", adviceAt(wholeField(fmt.Sprintf("spec.policyNames[%d]", i)),
					"an exception for some containers excuses only from validating policies, and %q is none", name))
			}
			if complete && !slices.Contains(names, name) {
				add("missing-policy", adviceAt(wholeField(fmt.Sprintf("spec.policyNames[%d]", i)), "no policy is named %q; %s", name,
					didYouMean(name, names, "correct the name, or check it together with its policy")))
			}
		}
	}
	return all
}

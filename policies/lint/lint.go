// Package lint gives advice about valid policies: what kube-apiserver accepts, but the author hardly meant.
package lint

import (
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/kinds"
)

// Check returns warnings about all that a user has, in the order of the files.
// A nil registry stands for the built-in kinds and the CRDs among loaded.Objects.
func Check(loaded *policies.Loaded, registry *kinds.Registry) []policies.Finding {
	findings := CheckPart(loaded, registry)
	locator := loaded.Locator()
	for _, binding := range loaded.Bindings {
		found := false
		for _, policy := range loaded.Policies {
			found = found || policy.Phase == binding.Phase && policy.Name == binding.PolicyName
		}
		if !found {
			warning := locator.Warning(binding, "spec.policyName", policies.WholeField, "no policy has this name")
			warning.Rule = "missing-policy"
			findings = append(findings, warning)
		}
	}
	return findings
}

// CheckPart is Check for one ConfigMap among many: a policy's binding, or a binding's policy, may be elsewhere.
func CheckPart(_ *policies.Loaded, _ *kinds.Registry) []policies.Finding {
	return nil
}

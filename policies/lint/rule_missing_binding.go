package lint

// missingBinding finds a policy that nothing puts into effect.
func missingBinding(g *group) []advice {
	if !g.complete || len(g.bindings) > 0 {
		return nil
	}
	return []advice{adviceAt(wholeField("metadata.name"),
		"this policy has no binding, so it does nothing; add a %sAdmissionPolicyBinding with policyName: %s", g.policy.Phase, g.policy.Name)}
}

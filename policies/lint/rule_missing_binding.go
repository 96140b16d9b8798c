package lint

// missingBinding finds a policy that nothing puts into effect. Where no policy has a binding, the files are a library that leaves them to its users.
func missingBinding(g *group) []advice {
	if !g.ensemble.complete || len(g.bindings) > 0 {
		return nil
	}
	a := adviceAt(wholeField("metadata.name"),
		"this policy has no binding, so it does nothing; add a %sAdmissionPolicyBinding with policyName: %s", g.policy.Phase, g.policy.Name)
	if len(g.ensemble.Bindings) == 0 {
		a = a.asInfo()
	}
	return []advice{a}
}

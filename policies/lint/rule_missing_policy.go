package lint

// missingPolicy finds a binding whose policy does not exist, which kube-apiserver ignores without a word.
func missingPolicy(g *group) []advice {
	if !g.complete || g.policy != nil {
		return nil
	}
	binding := g.bindings[0]
	a := adviceAt(wholeField("spec.policyName"), "no %sAdmissionPolicy is named %q, so this binding does nothing; %s", binding.Phase,
		binding.PolicyName, didYouMean(binding.PolicyName, g.policyNames[binding.Phase], "correct the name, or check it together with its policy"))
	a.subject = binding
	return []advice{a}
}

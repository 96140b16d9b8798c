package lint

// missingPolicy finds a binding whose policy does not exist, which kube-apiserver ignores without a word.
func missingPolicy(g *group) []advice {
	if !g.ensemble.complete || g.policy != nil {
		return nil
	}
	binding := g.bindings[0]
	var names []string
	for _, p := range g.ensemble.Policies {
		if p.Phase == binding.Phase {
			names = append(names, p.Name)
		}
	}
	a := adviceAt(wholeField("spec.policyName"), "no %sAdmissionPolicy is named %q, so this binding does nothing; %s", binding.Phase,
		binding.PolicyName, didYouMean(binding.PolicyName, names, "correct the name, or check it together with its policy"))
	return []advice{a.about(binding)}
}

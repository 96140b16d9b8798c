package lint

// notChecked says so when a policy's expressions could not be followed, so that silence always means a clean policy.
func notChecked(g *group) []advice {
	if g.failure == "" {
		return nil
	}
	return []advice{adviceAt(wholeField("metadata.name"), "the expressions were not checked for advice: %s", g.failure)}
}

// maxSteps bounds the time and memory that one policy can take.
const maxSteps = 300_000

func (s *analysis) spend(steps int) {
	s.steps += steps
	if s.steps > maxSteps {
		panic("they have too many branches; split the policy, or match fewer kinds")
	}
}

package lint

// namespaceInCondition finds namespaceObject in a matchCondition, where it compiles but is always null.
func namespaceInCondition(g *group) (all []advice) {
	for _, at := range g.namespaceInConditions {
		all = append(all, adviceAt(at,
			"namespaceObject is always null in a matchCondition; use a namespaceSelector, or move the test into the other expressions"))
	}
	return all
}

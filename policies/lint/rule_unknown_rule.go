package lint

import "slices"

// unknownRule finds a misspelt name among the rules that a policy switches off.
func unknownRule(g *group) []advice {
	names := Rules()
	for _, name := range g.ignoredRules() {
		if !slices.Contains(names, name) {
			return []advice{adviceAt(wholeField("metadata.annotations["+IgnoreAnnotation+"]"),
				"no lint rule is named %q; %s", name, didYouMean(name, names, "remove it"))}
		}
	}
	return nil
}

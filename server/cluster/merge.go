package cluster

import (
	"fmt"

	"github.com/celgate/celgate/policies"
)

// conflict is a name that two ConfigMaps use.
type conflict struct {
	what, older, newer string
}

func (c conflict) String() string {
	return fmt.Sprintf("%s is in the ConfigMaps %s and %s; the one in %[2]s, the older, rules until it is removed", c.what, c.older, c.newer)
}

// merge joins the live versions of ConfigMaps that are in order of age. A name that two of them use goes to the older.
func merge(all []PolicyMap) (policies.Set, []conflict) {
	var set policies.Set
	n := names{owners: map[string]string{}}
	for _, m := range all {
		if m.Live == nil {
			continue
		}
		own, configMap := m.Live.set, m.ConfigMap.Name
		set.Policies = append(set.Policies, claim(&n, configMap, own.Policies, func(p *policies.Policy) string {
			return string(p.Phase) + "AdmissionPolicy " + p.Name
		})...)
		set.Bindings = append(set.Bindings, claim(&n, configMap, own.Bindings, func(b *policies.Binding) string {
			return string(b.Phase) + "AdmissionPolicyBinding " + b.Name
		})...)
		set.Exceptions = append(set.Exceptions, claim(&n, configMap, own.Exceptions, func(e *policies.Exception) string {
			return "PolicyException " + e.Name
		})...)
		set.Generators = append(set.Generators, claim(&n, configMap, own.Generators, func(g *policies.Policy) string {
			return "GeneratingPolicy " + g.Name
		})...)
	}
	return set, n.conflicts
}

type names struct {
	owners    map[string]string
	conflicts []conflict
}

// claim gives the items whose names no older ConfigMap has.
func claim[Item any](n *names, configMap string, items []Item, kindAndName func(Item) string) (won []Item) {
	for _, item := range items {
		what := kindAndName(item)
		if older, taken := n.owners[what]; taken {
			n.conflicts = append(n.conflicts, conflict{what, older, configMap})
			continue
		}
		n.owners[what] = configMap
		won = append(won, item)
	}
	return won
}

package cluster

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/policies"
)

// Snapshot is the policies at one moment, and a World for them whose namespaces, params and schemas stay current.
type Snapshot struct {
	Set   policies.Set
	World engine.World
	// Hash is the same on replicas that have the same policies.
	Hash       string
	ConfigMaps []PolicyMap
	// Copies are the stored last good versions.
	Copies []*corev1.ConfigMap
	// Families has a list for each resource that is served under several names.
	Families [][]schema.GroupVersionResource
	// BrokenParams holds the kinds in use that are missing or cannot be read.
	BrokenParams map[v1.ParamKind]bool
	// ParamFaults has a line for each policy that uses one of those.
	ParamFaults []string

	// scopes are read by these policies, or by the pending ones.
	scopes map[scope]bool
}

// DecidesLike reports whether an engine made from the other snapshot can serve for this one.
func (s Snapshot) DecidesLike(other Snapshot) bool {
	return s.Hash == other.Hash && s.World.Versions == other.World.Versions && slices.Equal(s.ParamFaults, other.ParamFaults) &&
		maps.Equal(s.scopes, other.scopes)
}

func hashOf(all []PolicyMap) string {
	var parts []byte
	for _, m := range all {
		if m.Live != nil {
			parts = fmt.Appendln(parts, m.Live.Hash)
		}
	}
	return Hash(parts)
}

func policyNamesOf(set policies.Set) map[string]bool {
	names := map[string]bool{}
	for _, policy := range set.AllPolicies() {
		names[policy.Name] = true
	}
	return names
}

// unknownPolicies has a line for each name in some exceptions' policyNames that no policy has.
func unknownPolicies(exceptions []*policies.Exception, known map[string]bool) (lines []string) {
	for _, e := range exceptions {
		for _, name := range e.PolicyNames {
			if !known[name] {
				lines = append(lines, fmt.Sprintf("exception %s names the policy %q, which no policy ConfigMap holds", e.Name, name))
			}
		}
	}
	return lines
}

// withProblems adds conflicts and faults to the ConfigMaps that cause them.
func withProblems(all []PolicyMap, conflicts []conflict, faults map[*policies.Policy]string, policyNames map[string]bool) []PolicyMap {
	all = slices.Clone(all)
	for i, m := range all {
		problems := slices.Clone(m.Problems)
		for _, c := range conflicts {
			if c.newer == m.ConfigMap.Name {
				problems = append(problems, Problem{NameTaken, c.String()})
			}
		}
		if m.Live != nil {
			for _, line := range unknownPolicies(m.Live.set.Exceptions, policyNames) {
				problems = append(problems, Problem{UnknownPolicy, line})
			}
			for _, policy := range m.Live.set.Policies {
				if fault, found := faults[policy]; found {
					problems = append(problems, Problem{ParamsUnavailable, fault})
				}
			}
		}
		all[i].Problems = problems
	}
	return all
}

// policyNames lists the policies that a version defines or binds.
func (v *Version) policyNames() map[phasedName]bool {
	names := map[phasedName]bool{}
	for _, policy := range v.set.Policies {
		names[phasedName{policy.Phase, policy.Name}] = true
	}
	for _, binding := range v.set.Bindings {
		names[phasedName{binding.Phase, binding.PolicyName}] = true
	}
	return names
}

package store

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/celgate/celgate/policies"
)

// Revision is at most one version of each ConfigMap, and the set that they make together. It is immutable.
type Revision struct {
	// ConfigMaps are in order of age.
	ConfigMaps []*ConfigMap
	Set        policies.Set
	// Hash is the same on replicas that have the same policies.
	Hash string

	versions  map[types.UID]*Version
	conflicts []conflict
}

// Latest is the revision with each ConfigMap's newest good version.
func Latest(all []*ConfigMap) *Revision {
	return newRevision(all, func(m *ConfigMap) *Version { return m.Good })
}

// Stored is the revision that a leader last had in effect, as far as the copies say.
func Stored(all []*ConfigMap) *Revision { return newRevision(all, (*ConfigMap).stored) }

// newRevision gives a name that two ConfigMaps use to the older.
func newRevision(all []*ConfigMap, pick func(*ConfigMap) *Version) *Revision {
	r := &Revision{ConfigMaps: all, versions: make(map[types.UID]*Version, len(all))}
	owners := make(map[documentName]*ConfigMap, 2*len(all))
	hashes := make([]byte, 0, len(all)*(len(Hash(nil))+1))
	var kept struct {
		policies   []*policies.Policy
		bindings   []*policies.Binding
		exceptions []*policies.Exception
		workloads  []*policies.WorkloadKind
	}
	for _, m := range all {
		version := pick(m)
		if version == nil {
			continue
		}
		r.versions[m.UID], hashes = version, append(append(hashes, version.Hash...), '\n')
		isFree := func(name documentName) bool {
			if older := owners[name]; older != nil {
				r.conflicts = append(r.conflicts, conflict{name, older, m})
				return false
			}
			owners[name] = m
			return true
		}
		for _, p := range version.Set.Policies {
			if isFree(documentName{p.Phase, "Policy", p.Name}) {
				kept.policies = append(kept.policies, p.Policy)
			}
		}
		for _, b := range version.Set.Bindings {
			if isFree(documentName{b.Phase, "PolicyBinding", b.Name}) {
				kept.bindings = append(kept.bindings, b)
			}
		}
		for _, w := range version.Set.WorkloadKinds {
			if isFree(documentName{"", "WorkloadKind", w.Name}) {
				kept.workloads = append(kept.workloads, w)
			}
		}
		for _, e := range version.Set.Exceptions {
			if isFree(documentName{"", "PolicyException", e.Name}) {
				kept.exceptions = append(kept.exceptions, e)
			}
		}
	}
	r.Set, r.Hash = policies.NewSet(kept.policies, kept.bindings, kept.exceptions, kept.workloads...), Hash(hashes)
	return r
}

type documentName struct {
	phase      policies.Phase
	kind, name string
}

func (n documentName) String() string {
	if n.phase == policies.Validating || n.phase == policies.Mutating {
		n.kind = "Admission" + n.kind
	}
	return string(n.phase) + n.kind + " " + n.name
}

// conflict is a name that two ConfigMaps use.
type conflict struct {
	name         documentName
	older, newer *ConfigMap
}

func (c conflict) String() string {
	return fmt.Sprintf("%s is in the ConfigMaps %s and %s; the one in %[2]s, the older, rules until it is removed", c.name, c.older.Name, c.newer.Name)
}

// mentions lists the policies that a version, which may be nil, defines, binds or has an exception from.
func (v *Version) mentions() (ids []policies.ID) {
	if v == nil {
		return nil
	}
	for _, policy := range v.Set.Policies {
		ids = append(ids, policy.ID())
	}
	for _, binding := range v.Set.Bindings {
		ids = append(ids, binding.PolicyID())
	}
	for _, exception := range v.Set.Exceptions {
		for _, name := range exception.PolicyNames {
			ids = append(ids, policies.ID{Phase: policies.Validating, Name: name}, policies.ID{Phase: policies.Mutating, Name: name})
		}
	}
	return ids
}

// Changed lists the policies that the ConfigMaps mention whose version is not the earlier one.
func (r *Revision) Changed(earlier *Revision) map[policies.ID]bool {
	changed := map[policies.ID]bool{}
	for _, m := range r.ConfigMaps {
		if version := r.versions[m.UID]; version != earlier.versions[m.UID] {
			for _, id := range version.mentions() {
				changed[id] = true
			}
		}
	}
	return changed
}

// HoldBack gives each ConfigMap that mentions a blocked policy its earlier version, and changes no other.
func (r *Revision) HoldBack(blocked map[policies.ID]bool, earlier *Revision) *Revision {
	if len(blocked) == 0 {
		return r
	}
	return newRevision(r.ConfigMaps, func(m *ConfigMap) *Version {
		version := r.versions[m.UID]
		if slices.ContainsFunc(version.mentions(), func(id policies.ID) bool { return blocked[id] }) {
			return earlier.versions[m.UID]
		}
		return version
	})
}

// Preview gives the revision that would follow if a ConfigMap with these policies were stored, and what its author should be warned of.
// It leaves out the ConfigMaps that have nothing to do with that one.
func (r *Revision) Preview(cm *corev1.ConfigMap, own policies.Set) (next *Revision, warnings []string) {
	candidate, version := &ConfigMap{ConfigMap: cm}, &Version{Set: own}
	all := slices.DeleteFunc(r.related(version), func(other *ConfigMap) bool { return other.Name == cm.Name })
	place, _ := slices.BinarySearchFunc(all, candidate, byAge)
	next = newRevision(slices.Insert(all, place, candidate), func(m *ConfigMap) *Version {
		if m == candidate {
			return version
		}
		return r.versions[m.UID]
	})
	for _, c := range next.conflicts {
		if c.older == candidate || c.newer == candidate {
			warnings = append(warnings, c.String())
		}
	}
	return next, append(warnings, unknownPolicies(own.Exceptions, next.Set)...)
}

// related gives the ConfigMaps that share a name with a version, directly or through others, and those that define workloads.
func (r *Revision) related(to *Version) []*ConfigMap {
	wanted, taken := map[string]bool{}, make([]bool, len(r.ConfigMaps))
	for names := slices.Clone(to.names()); len(names) > 0; {
		for _, name := range names {
			wanted[name] = true
		}
		names = nil
		for i, m := range r.ConfigMaps {
			if v := r.versions[m.UID]; v != nil && !taken[i] && (v.Set.WorkloadKinds != nil || slices.ContainsFunc(v.names(), func(name string) bool { return wanted[name] })) {
				taken[i], names = true, append(names, v.names()...)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return wanted[name] })
	}
	var found []*ConfigMap
	for i, m := range r.ConfigMaps {
		if taken[i] {
			found = append(found, m)
		}
	}
	return found
}

// names are those that the version's documents have or refer to.
func (v *Version) names() []string {
	v.naming.Do(func() {
		for _, id := range v.mentions() {
			v.allNames = append(v.allNames, id.Name)
		}
		for _, b := range v.Set.Bindings {
			v.allNames = append(v.allNames, b.Name)
		}
		for _, e := range v.Set.Exceptions {
			v.allNames = append(v.allNames, e.Name)
		}
		for _, w := range v.Set.WorkloadKinds {
			v.allNames = append(v.allNames, w.Name)
		}
	})
	return v.allNames
}

// unknownPolicies has a line for each name in some exceptions' policyNames that no policy has.
func unknownPolicies(exceptions []*policies.Exception, known policies.Set) (lines []string) {
	for _, e := range exceptions {
		for _, name := range e.PolicyNames {
			if !known.HasName(name) {
				lines = append(lines, fmt.Sprintf("exception %s names the policy %q, which no policy ConfigMap holds", e.Name, name))
			}
		}
	}
	return lines
}

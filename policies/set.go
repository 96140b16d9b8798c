package policies

import (
	"cmp"
	"slices"

	"github.com/celgate/celgate/policies/kinds"
)

// Set is valid policies, each joined with its bindings and exceptions. Names are unique within a kind. It is immutable.
type Set struct {
	// Policies are in the order in which they run: by phase, the Native ones first, and then by name.
	Policies []*Joined
	// Bindings and Exceptions are all that there are, also those that name no policy of the set.
	Bindings   []*Binding
	Exceptions []*Exception
	// WorkloadKinds add to the kinds whose Pod templates are judged.
	WorkloadKinds []*WorkloadKind
}

// Workloads lists every kind whose Pod templates are judged. A WorkloadKind comes before the shipped one that it replaces.
func (s Set) Workloads() []*kinds.Workload {
	all := slices.Clone(kinds.Workloads)
	for _, w := range s.WorkloadKinds {
		all = append(all, w.Workload)
	}
	return append(all, kinds.CustomWorkloads...)
}

// Joined is a policy with the bindings and exceptions that name it, each in order of name.
// A policy with no binding has no effect. A generator needs none, and is given one that narrows nothing.
type Joined struct {
	*Policy
	Bindings   []*Binding
	Exceptions []*Exception
	// Workloads are the set's, if the policy judges Pod templates.
	Workloads []*kinds.Workload
}

// IsLike reports whether two are joined from the same documents.
func (p *Joined) IsLike(other *Joined) bool {
	return p.Policy == other.Policy && slices.Equal(p.Bindings, other.Bindings) && slices.Equal(p.Exceptions, other.Exceptions) && slices.Equal(p.Workloads, other.Workloads)
}

// ID tells a policy from all others in a set.
type ID struct {
	Phase  Phase
	Name   string
	Native bool
}

// ID identifies the policy.
func (p *Policy) ID() ID { return ID{p.Phase, p.Name, p.Native} }

// PolicyID identifies the policy that the binding names.
func (b *Binding) PolicyID() ID { return ID{b.Phase, b.PolicyName, b.Native} }

// Phases lists the phases in the order in which an object passes them.
var Phases = []Phase{Mutating, Validating, Generating}

// NewSet joins documents that are in any order. It keeps the slices of bindings and exceptions.
func NewSet(all []*Policy, bindings []*Binding, exceptions []*Exception, workloadKinds ...*WorkloadKind) Set {
	set := Set{Bindings: bindings, Exceptions: exceptions, WorkloadKinds: workloadKinds}
	workloads := set.Workloads()
	byID := make(map[ID]*Joined, len(all))
	for _, policy := range all {
		joined := &Joined{Policy: policy}
		if policy.Phase == Generating {
			joined.Bindings = []*Binding{{Phase: Generating, PolicyName: policy.Name}}
		}
		if policy.PodTemplates() {
			joined.Workloads = workloads
		}
		byID[policy.ID()] = joined
		set.Policies = append(set.Policies, joined)
	}
	for _, binding := range bindings {
		if joined := byID[binding.PolicyID()]; joined != nil {
			joined.Bindings = append(joined.Bindings, binding)
		}
	}
	for _, exception := range exceptions {
		for _, name := range exception.PolicyNames {
			for _, phase := range Phases {
				if joined := byID[ID{Phase: phase, Name: name}]; joined != nil {
					joined.Exceptions = append(joined.Exceptions, exception)
				}
			}
		}
	}
	for _, joined := range set.Policies {
		slices.SortFunc(joined.Bindings, func(a, b *Binding) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(joined.Exceptions, func(a, b *Exception) int { return cmp.Compare(a.Name, b.Name) })
	}
	slices.SortFunc(set.Policies, func(a, b *Joined) int { return a.ID().Compare(b.ID()) })
	return set
}

// Compare gives the order in which policies run.
func (id ID) Compare(other ID) int {
	if id.Phase != other.Phase {
		return cmp.Compare(slices.Index(Phases, id.Phase), slices.Index(Phases, other.Phase))
	}
	if id.Native != other.Native {
		return map[bool]int{true: -1, false: 1}[id.Native]
	}
	return cmp.Compare(id.Name, other.Name)
}

// Find returns a policy, or nil.
func (s Set) Find(id ID) *Joined {
	i, found := slices.BinarySearchFunc(s.Policies, id, func(p *Joined, id ID) int { return p.ID().Compare(id) })
	if !found {
		return nil
	}
	return s.Policies[i]
}

// HasName reports whether a policy of any phase has the name.
func (s Set) HasName(name string) bool {
	return slices.ContainsFunc(Phases, func(phase Phase) bool { return s.Find(ID{Phase: phase, Name: name}) != nil })
}

// Only returns the set without the policies that keep refuses.
func (s Set) Only(keep func(*Joined) bool) Set {
	s.Policies = slices.DeleteFunc(slices.Clone(s.Policies), func(p *Joined) bool { return !keep(p) })
	return s
}

// With joins two sets. No policy or binding of one may have the name of one in the other, unless only one of them is Native.
func (s Set) With(more Set) Set {
	var all []*Policy
	for _, p := range slices.Concat(s.Policies, more.Policies) {
		all = append(all, p.Policy)
	}
	return NewSet(all, slices.Concat(s.Bindings, more.Bindings), slices.Concat(s.Exceptions, more.Exceptions), slices.Concat(s.WorkloadKinds, more.WorkloadKinds)...)
}

// Bound lists the policies of a phase that have a binding.
func (s Set) Bound(phase Phase) []*Joined {
	return s.Only(func(p *Joined) bool { return p.Phase == phase && p.Bindings != nil }).Policies
}

// HasBound reports whether any policy has a binding. If none has, the set does nothing.
func (s Set) HasBound() bool {
	return slices.ContainsFunc(s.Policies, func(p *Joined) bool { return p.Bindings != nil })
}

package store

import (
	"slices"

	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/server/cluster"
)

// State is how far a ConfigMap's present content has come.
type State string

// A pending ConfigMap has no errors, but is not in effect yet. A rejected one has errors, or cannot be registered.
const (
	Live     State = "live"
	Pending  State = "pending"
	Rejected State = "rejected"
)

// Problem is something that an operator, or a ConfigMap's author, should know.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// The reasons of a ConfigMap's problems, and of the Events that report them.
const (
	ReasonRejected          = "Rejected"
	ReasonNotRegistered     = "NotRegistered"
	ReasonNameTaken         = "NameTaken"
	ReasonParamsUnavailable = "ParamsUnavailable"
	ReasonParamsMissing     = "ParamsMissing"
	ReasonUnknownPolicy     = "UnknownPolicy"
)

// LacksParams tells the problems that keep a live ConfigMap from being enforced as written.
func (p Problem) LacksParams() bool {
	return p.Reason == ReasonParamsUnavailable || p.Reason == ReasonParamsMissing
}

// Status is what a replica has made of a ConfigMap.
type Status struct {
	*ConfigMap
	State    State
	Problems []Problem
	// Unreadable counts the bindings of its policies whose params cannot be read.
	Unreadable int
}

// Statuses compares the latest revision with the one in effect, which may be nil. A ConfigMap that is gone but still in effect is pending.
// refused has the server's reason for each policy that cannot be registered, and faults are those of the policies in effect.
func (r *Revision) Statuses(inEffect *Revision, refused map[policies.ID]error, faults map[policies.ID]cluster.Fault) []Status {
	if inEffect == nil {
		inEffect = &Revision{}
	}
	taken := map[*ConfigMap][]Problem{}
	for _, c := range r.conflicts {
		taken[c.newer] = append(taken[c.newer], Problem{ReasonNameTaken, c.String()})
	}
	all := make([]Status, 0, len(r.ConfigMaps))
	for _, m := range r.ConfigMaps {
		s, live := Status{ConfigMap: m, State: Live, Problems: taken[m]}, inEffect.versions[m.UID]
		if live == nil || live.Hash != m.Hash {
			s.State = Pending
		}
		if m.Err != nil {
			s.reject(ReasonRejected, m.Err.Error())
		}
		if len(refused) > 0 {
			s.noteRefusal(refused, inEffect.Set)
		}
		if live != nil {
			s.noteLive(live.Set, r.Set, faults)
		}
		all = append(all, s)
	}
	for _, m := range inEffect.ConfigMaps {
		if r.versions[m.UID] == nil && inEffect.versions[m.UID] != nil && !slices.ContainsFunc(r.ConfigMaps, func(now *ConfigMap) bool { return now.Name == m.Name }) {
			all = append(all, Status{ConfigMap: m, State: Pending})
		}
	}
	return all
}

func (s *Status) reject(reason, message string) {
	s.State, s.Problems = Rejected, append([]Problem{{reason, message}}, s.Problems...)
}

// noteRefusal blames a ConfigMap that is held back, or else one that holds the policy, since nothing could be.
func (s *Status) noteRefusal(refused map[policies.ID]error, inEffect policies.Set) {
	for _, id := range s.Good.mentions() {
		own, live := s.Good.Set.Find(id), inEffect.Find(id)
		if err := refused[id]; err != nil && (s.State == Pending || (own != nil && live != nil && own.Policy == live.Policy)) {
			s.reject(ReasonNotRegistered, "policy "+id.Name+" cannot be registered: "+err.Error())
			return
		}
	}
}

func (s *Status) noteLive(own, known policies.Set, faults map[policies.ID]cluster.Fault) {
	for _, line := range unknownPolicies(own.Exceptions, known) {
		s.Problems = append(s.Problems, Problem{ReasonUnknownPolicy, line})
	}
	for _, policy := range own.Policies {
		fault, found := faults[policy.ID()]
		switch {
		case fault.Unreadable > 0:
			s.Unreadable += fault.Unreadable
			s.Problems = append(s.Problems, Problem{ReasonParamsUnavailable, fault.Message})
		case found:
			s.Problems = append(s.Problems, Problem{ReasonParamsMissing, fault.Message})
		}
	}
}

package engine

import (
	"slices"

	"github.com/celgate/celgate/cel"
	"github.com/celgate/celgate/policies"
)

// policiesPerRevision bounds what requests lose by a quick reload. A policy that is planned apart shares no subexpression
// with the others, so all are planned again once more than one in this many is.
const policiesPerRevision = 20

// succeed gives the plan its planner, and returns the earlier plan's bindings by policy.
// It returns nil if there is no such plan, or if the cluster has changed under it.
func (p *plan) succeed(earlier *plan) map[*policies.Policy][]plannedBinding {
	if earlier == nil || len(earlier.bindings) == 0 || earlier.version != p.version || !slices.Equal(earlier.rules.candidates, p.rules.candidates) {
		p.planner = cel.NewPlanner(p.version)
		return nil
	}
	// Old and new programs run in one frame, so their memos must not overlap.
	p.planner, p.revised, p.canFold = earlier.planner.Branch(), earlier.revised, earlier.canFold
	p.bindings = make([]plannedBinding, 0, len(earlier.bindings))
	byPolicy := make(map[*policies.Policy][]plannedBinding, len(earlier.bindings))
	for start, end := 0, 1; end <= len(earlier.bindings); end++ {
		if policy := earlier.bindings[start].policy; end == len(earlier.bindings) || earlier.bindings[end].policy != policy {
			byPolicy[policy.Policy], start = earlier.bindings[start:end], end
		}
	}
	return byPolicy
}

// stillHolds reports whether a policy would be planned as it was. A finder belongs to one engine, so a policy with lookups never is.
func stillHolds(planned []plannedBinding, now *policies.Joined, params Params) bool {
	if planned == nil {
		return false
	}
	policy := planned[0].policy
	if !policy.joined.IsLike(now) || policy.finder != nil || policy.paramsErr != nil || slices.ContainsFunc(policy.folded, isReplaced) {
		return false
	}
	if now.ParamKind == nil {
		return true
	}
	_, err := params.Params(*now.ParamKind, nil)
	return err == nil && !slices.ContainsFunc(planned, func(b plannedBinding) bool {
		return b.params.err != nil || newParamRef(now.Policy, b.Binding, params).set != b.params.set
	})
}

func isReplaced(p *param) bool { return p.replaced.Load() }
